"""The paper's network: three LSTM units, then convolutions and fully connected layers on all features."""

import math

import torch
from torch import Tensor, nn

from cuefuse import training

# As in the paper. The last LSTM unit gives the deep features.
LSTM_WIDTHS = (128, 64, 32)
CHANNELS, KERNEL, POOL = (48, 16), 3, 3
DENSE = (32, 8)


class GaitNetwork(nn.Module):
    """Logits from a series of `columns` (which may be 0) and `summaries` further numbers.

    Args:
        columns: Coordinates in each frame of the poses.
        summaries: Numbers per recording that join the deep features.
        classes: Logits to give.
        depth: Layers in each LSTM unit.
        last: Whether the deep features are the last time step's output, rather than the mean over time.
        dropout: The probability of dropping each joined feature in training.
    """

    def __init__(self, columns: int, summaries: int, classes: int, depth: int, last: bool, dropout: float) -> None:
        super().__init__()
        sizes = zip((columns, *LSTM_WIDTHS), LSTM_WIDTHS if columns else (), strict=False)
        self.units = nn.ModuleList(nn.LSTM(inputs, width, depth, batch_first=True) for inputs, width in sizes)
        self.last = last
        self.dropout = training.Dropout(dropout)
        pooled = math.ceil((summaries + LSTM_WIDTHS[-1] * bool(columns)) / POOL)
        # Padding lets any number of features through, the seven gestures alone included.
        self.head = nn.Sequential(
            nn.Conv1d(1, CHANNELS[0], KERNEL, padding="same"),
            nn.ELU(),
            nn.MaxPool1d(POOL, ceil_mode=True),
            nn.Conv1d(*CHANNELS, KERNEL, padding="same"),
            nn.ELU(),
            nn.Flatten(),
            nn.Linear(CHANNELS[1] * pooled, DENSE[0]),
            nn.ELU(),
            nn.Linear(*DENSE),
            nn.ELU(),
            nn.Linear(DENSE[1], classes),
        )

    def forward(self, batch: training.Batch) -> Tensor:
        """Logits, shape (examples, classes)."""
        features = torch.cat([self.deep(batch), batch.summary], dim=1) if self.units else batch.summary
        return self.head(self.dropout(features)[:, None])

    def deep(self, batch: training.Batch) -> Tensor:
        """The last LSTM unit's summary of each series, shape (examples, 32)."""
        series = batch.series
        for unit in self.units:
            series = unit(series)[0]
        if self.last:
            return training.reverse_time(series, batch.lengths)[:, 0]
        return training.mean_over_time(series, batch.lengths)


class DeepFeatures(nn.Module):
    """A network up to its deep features."""

    def __init__(self, network: GaitNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: training.Batch) -> Tensor:
        """Deep features, shape (examples, 32)."""
        return self.network.deep(batch)
