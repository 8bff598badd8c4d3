"""From files to features. Nothing here learns from the study, so all of it is parallel and cached.

Start at `plan.measure`. The data moves through five steps, and the first module of each leads it.

1. Plan. `plan` makes a `job` for each extractor and recording, and looks it up in the `cache`, under `keys` that
   begin with the source's `content`. `bare_values` turns arrays into signals, and `following` picks the person.
2. Schedule. `batches` hands the missing jobs to the executor, as one `task` for each source.
3. Read and convert. `signals` makes each signal of a source once, by the steps in `reading`. The converters of a video
   share one decoding (`one_pass`, `stages`, `aligning`). `signal_state` lets the cache keep their output.
4. Cut and extract. `measurement` calls the extractor on the part that `cutting` gives. It notes how much input there
   was (`amounts`), when something was measured (`coverage`) and of whom (`subjects`).
5. Assemble. `lane_data` lays out a lane's measurements for its classifier, with any series as `items`. Before that,
   `setups` drops what was measured another way, and `baselines` subtracts a person's `norms`.

`result` is what `Engine.extract` returns. Three side branches use the same steps:

- Guards on the user's own columns: `bookkeeping`, with `numbering`, `dates`, `ramps` and `column_notes`.
- Guards on the study: `leaks`, with `sketching` and `copies`; and `shares`, for lanes that are mostly empty.
- Transcripts: `transcribing`, with `conversation`.
"""
