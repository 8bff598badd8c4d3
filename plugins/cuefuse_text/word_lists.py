"""The English words and phrases that `style` counts.

The categories are those of Newman, Pennebaker, Berry and Richards, "Lying Words"; DePaulo et al., "Cues to Deception";
and Hauch et al., "Are Computers Effective Lie Detectors?". The lists were written for this project, by a language
model, and hold nothing of LIWC's. Words are in lower case, with contractions spelt out; `_` joins those of a phrase.
"""

# Stands for a number of any length, in words or in digits.
NUMBER = "#"


def listed(entries: str) -> frozenset[str]:
    """The entries between white space, with a space for each `_`."""
    return frozenset(entry.replace("_", " ") for entry in entries.split())


# Each name has an underscore, so that it is never that of a word, which `words` may give in the same lane.
CATEGORIES = {
    "pronouns_first_singular": listed("i me my mine myself"),
    "pronouns_first_plural": listed("we us our ours ourselves"),
    "pronouns_second": listed("you your yours yourself yourselves"),
    "pronouns_third": listed("he him his himself she her hers herself they them their theirs themselves"),
    "pronouns_impersonal": listed(
        "it its itself someone somebody something anyone anybody anything everyone everybody everything"
    ),
    "negation_words": listed("no not never none nobody nothing nowhere neither nor nope nah"),
    "hedge_words": listed(
        """maybe perhaps probably possibly possible apparently presumably supposedly seemingly likely unlikely might
        may somewhat somehow roughly approximately almost fairly guess guessed guessing suppose assume assumed seem
        seems seemed unsure uncertain unclear i_think i_believe i_reckon i_imagine kind_of sort_of more_or_less or_so
        or_something pretty_much not_sure not_certain not_really not_exactly do_not_know as_far_as"""
    ),
    "certainty_words": listed(
        """absolutely always certain certainly clearly completely definite definitely entirely exactly obvious
        obviously positively precisely sure surely totally undoubtedly unquestionably guarantee guaranteed indeed
        of_course in_fact no_doubt without_a_doubt without_doubt"""
    ),
    "honesty_claims": listed(
        """honestly frankly truthfully truly sincerely swear i_promise to_be_honest in_all_honesty believe_me
        trust_me the_truth"""
    ),
    "exclusive_words": listed(
        """but except without although though however unless whereas rather instead otherwise either or excluding
        besides despite apart_from aside_from other_than"""
    ),
    "causal_words": listed(
        """because cause causes caused causing therefore thus hence consequently reason reasons why result results
        resulted effect depend depends due_to so_that in_order_to led_to"""
    ),
    "cognitive_words": listed(
        """think thinks thinking thought thoughts know knows knowing knew known believe believes believed realize
        realized realise realised understand understands understood consider considered considering decide decides
        decided wonder wondered wondering figure figured expect expected imagine imagined conclude concluded idea
        remember remembers remembered recall recalled aware"""
    ),
    "memory_lapses": listed(
        """not_remember not_recall not_recollect not_really_remember not_really_recall no_memory no_recollection
        forget forgot forgotten"""
    ),
    "motion_words": listed(
        """go goes going went gone come comes coming came walk walks walked walking run runs ran running drive drives
        drove driven driving move moves moved moving carry carries carried carrying bring brings brought arrive
        arrives arrived arriving leave leaves leaving enter entered entering follow followed following ride rode
        riding fly flew flying fall fell falling jump jumped climb climbed travel traveled travelled headed chase
        chased push pushed pull pulled throw threw drag dragged crawl crawled rush rushed approach approached"""
    ),
    "sensory_words": listed(
        """see sees saw seen seeing look looks looked looking watch watched watching notice noticed stare stared
        bright dark shiny red blue green yellow black white brown gray grey pink purple color colour hear hears heard
        hearing listen listened listening sound sounds sounded noise noises loud quiet scream screamed screaming
        whisper whispered feel feels felt feeling touch touched touching hot cold warm wet dry soft rough smooth
        sharp sticky smell smells smelled smelt odor odour scent taste tastes tasted sour bitter salty"""
    ),
    "time_words": listed(
        """when while then now before after afterward afterwards during until till since already soon later earlier
        early late ago again finally eventually immediately suddenly meanwhile recently today tonight yesterday
        tomorrow morning afternoon evening night noon midnight moment moments seconds minute minutes hour hours day
        days week weeks weekend month months year years time times o'clock monday tuesday wednesday thursday friday
        saturday sunday january february april june july august september october november december"""
    ),
    "space_words": listed(
        """above below under underneath beneath over behind beside between inside outside into onto near nearby far
        here there where up down out across along around through toward towards away upstairs downstairs front back
        top bottom side middle corner edge north south east west next_to the_left the_right my_left my_right"""
    ),
    "positive_emotion": listed(
        """happy happily happiness glad joy love loves loved loving lovely liked enjoy enjoys enjoyed pleased
        pleasure delighted excited exciting proud grateful thankful thank thanks appreciate appreciated hope hoped
        hopeful hopefully relieved relief calm comfortable good great nice wonderful beautiful amazing awesome
        fantastic excellent perfect fun funny laugh laughed laughing smile smiled smiling friendly"""
    ),
    "negative_emotion": listed(
        """sad sadly sadness unhappy miserable depressed lonely grief cry cried crying tears hurt hurts pain painful
        sorry regret ashamed shame guilt guilty embarrassed disappointed upset angry anger mad furious annoyed
        annoying frustrated hate hates hated jealous disgusted disgusting afraid scared scary fear feared frightened
        terrified panic panicked nervous anxious worry worried worries stressed shocked bad worse worst awful
        terrible horrible stupid ugly worthless unfortunately"""
    ),
    "quantifier_words": listed(
        "all any both each every few fewer many much more most less least several some enough plenty half a_lot lots"
    ),
    "number_words": listed(NUMBER),
    "article_words": listed("a an the"),
}

# Phrases in which a listed word has another sense. They count in no category.
IDIOMS = listed("what_kind_of this_kind_of that_kind_of any_kind_of what_sort_of make_sure made_sure you_know")

NUMBER_WORDS = listed(
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion first
    second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth
    sixteenth seventeenth eighteenth nineteenth twentieth thirtieth"""
)

# Everyday words that show a text to be English, besides those of the categories.
COMMON_ENGLISH = listed(
    """am is are was were be been being have has had having do does did done doing will would shall should can could
    must and if so as than that this these those what which who how of to in on at by for from with about off against
    just only also too very really still even well yes yeah yep okay oh hi hey hello please sir get gets got getting
    say says said tell told ask asked talk make makes made take takes took taking give gave put let want wants wanted
    need needs try tried use used work works help keep find found call called like mean other another same new old
    right left next last long little big thing things way people man woman home house true correct fine cool agreed"""
)

# Everyday words of other languages in Latin script. Those that are English too count for neither side.
COMMON_FOREIGN = listed(
    """ich du er sie es wir ihr der die das den dem ein eine und nicht nein ja ist war habe hat mit zu von auf was in an
    am so also will je tu il elle nous vous le la les un une des et est pas ne que qui oui non dans pour avec suis a on
    me yo el ella los las una y lo no se de del en por con para pero muy estaba fue mi he io che di sono ho della per
    i come eu ele ela não sim um uma os as do da em com foi ik het een niet dat van zijn heb geen is we had of jag jeg
    och og inte ikke det att är på til at for her to nie się jest że na tak jak my by jsem jsou sam nu și să este az
    nem hogy egy ei minä olen bir ve bu değil ben saya tidak yang dan itu tôi không là ang ng hindi"""
)
