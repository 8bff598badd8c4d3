"""From features to each lane's probabilities. Whatever is learnt, is learnt inside a fold."""
