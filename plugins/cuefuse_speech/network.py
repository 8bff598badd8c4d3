"""The TCN-LSTM network. Its layers' names and sums are part of the model file's format: keep them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from cuefuse.training import Batch, Dropout, mean_over_time, reverse_time

KERNEL = 3  # time steps; the usual one of Bai et al. (2018)


class TcnLayer(nn.Module):
    """A residual, dilated, causal convolution. Being causal, it never sees the padding that follows."""

    def __init__(self, width: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(width)
        # As a matrix product, a convolution is deterministic on CUDA without a global switch.
        self.taps = nn.Linear(KERNEL * width, width)
        self.dropout = Dropout(dropout)

    def forward(self, series: Tensor) -> Tensor:
        """Transform a series of shape (examples, time steps, width) into another of that shape."""
        steps = series.shape[1]
        gap = min(self.dilation, steps)  # any further back is zeros too
        past = pad(self.norm(series), (0, 0, (KERNEL - 1) * gap, 0))
        taps = torch.cat([past[:, tap * gap : tap * gap + steps] for tap in range(KERNEL)], dim=2)
        return series + self.dropout(self.taps(taps).relu())


class LstmLayer(nn.Module):
    """An LSTM in one direction or both, with `width` units in each."""

    def __init__(self, inputs: int, width: int, bidirectional: bool) -> None:
        super().__init__()
        self.forwards = nn.LSTM(inputs, width, batch_first=True)
        self.backwards = nn.LSTM(inputs, width, batch_first=True) if bidirectional else None

    def forward(self, series: Tensor, lengths: Tensor) -> Tensor:
        """Turn shape (examples, time steps, inputs) into (examples, time steps, width × directions)."""
        ahead = self.forwards(series)[0]
        if self.backwards is None:
            return ahead
        back = self.backwards(reverse_time(series, lengths))[0]
        return torch.cat([ahead, reverse_time(back, lengths)], dim=2)


class TcnLstmNetwork(nn.Module):
    """Frames joined `stride` at a time, TCN layers, LSTM layers, the mean over time and a linear layer."""

    def __init__(
        self,
        columns: int,
        classes: int,
        *,
        tcn_layers: int,
        lstm_layers: int,
        bidirectional: bool,
        width: int,
        lstm_width: int,
        stride: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.stride = stride
        sizes = [width] + [lstm_width * (2 if bidirectional else 1)] * lstm_layers
        self.entry = nn.Linear(stride * columns, width)
        self.tcn = nn.ModuleList(TcnLayer(width, 2**layer, dropout) for layer in range(tcn_layers))
        self.lstm = nn.ModuleList(LstmLayer(size, lstm_width, bidirectional) for size in sizes[:-1])
        self.dropout = Dropout(dropout)
        self.linear = nn.Linear(sizes[-1], classes)
        # An untrained network favours no class.
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, batch: Batch) -> Tensor:
        """Give logits of shape (examples, classes)."""
        frames = pad(batch.series, (0, 0, 0, -batch.series.shape[1] % self.stride))
        series = self.entry(frames.reshape(len(frames), -1, self.entry.in_features))
        lengths = (batch.lengths + self.stride - 1) // self.stride
        for layer in self.tcn:
            series = layer(series)
        for layer in self.lstm:
            series = layer(series, lengths)
        return self.linear(self.dropout(mean_over_time(series, lengths)))
