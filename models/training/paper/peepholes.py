"""The LSTM with peepholes (Gers et al., 2002), which PyTorch lacks, and its backpropagation through time.

The loops over frames are in NumPy, with the derivative written out: autograd's bookkeeping would cost several times
the arithmetic of one frame.
"""

from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor


def peephole_lstm(drive: Tensor, recurrent: Tensor, peepholes: Tensor) -> Tensor:
    """The blocks' outputs, (frames, directions, batch, hidden), from a state of zeros. For the CPU only.

    `drive`, (frames, directions, batch, 4 * hidden), is what the inputs and biases give each gate. `recurrent` is
    (directions, 4 * hidden, hidden), and `peepholes` (directions, 3 * hidden). Gates go input, output, forget, cell.
    """
    outputs: Tensor = _Recurrence.apply(drive, recurrent, peepholes)  # type: ignore[no-untyped-call]
    return outputs


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, drive: Tensor, recurrent: Tensor, peepholes: Tensor) -> Tensor:
        weights = recurrent.detach().mT.contiguous().numpy()
        peep_in, peep_out, peep_forget = peeps = np.split(peepholes.detach().numpy()[:, None], 3, axis=2)
        gates = drive.detach().numpy().copy()  # each frame's sums become its activations, in place
        # Row 0 is the state before the first frame.
        cells, outputs = np.zeros((2, len(gates) + 1, *gates.shape[1:3], weights.shape[1]), gates.dtype)
        for t, (into, out, forget, new) in enumerate(zip(*np.split(gates, 4, axis=3), strict=True)):
            gates[t] += outputs[t] @ weights
            expit(into + peep_in * cells[t], out=into)
            expit(forget + peep_forget * cells[t], out=forget)
            np.tanh(new, out=new)
            cells[t + 1] = cell = forget * cells[t] + into * new
            expit(out + peep_out * cell, out=out)
            outputs[t + 1] = out * np.tanh(cell)
        context.kept = recurrent.detach().numpy(), peeps, gates, cells, outputs
        return torch.from_numpy(outputs[1:])

    @staticmethod
    def backward(context: Any, *from_above: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        recurrent, (peep_in, peep_out, peep_forget), gates, cells, outputs = context.kept
        into, out, forget, new = np.split(gates, 4, axis=3)
        before, after, squashed = cells[:-1], cells[1:], np.tanh(cells[1:])
        # What each gate's sum does to the cell (or, for the output gate, to the output) needs no loop.
        by_in, by_forget, by_new = new * into * (1 - into), before * forget * (1 - forget), into * (1 - new**2)
        by_out = squashed * out * (1 - out)
        output_by_cell = out * (1 - squashed**2) + by_out * peep_out
        cell_by_cell = forget + by_in * peep_in + by_forget * peep_forget

        errors = np.concatenate([by_in, by_out, by_forget, by_new], axis=3)  # each frame's are scaled in place
        above, fed_back, carried = from_above[0].numpy(), 0.0, 0.0
        for t in reversed(range(len(gates))):
            output_error = above[t] + fed_back
            cell_error = output_error * output_by_cell[t] + carried
            errors[t] *= np.concatenate([cell_error, output_error, cell_error, cell_error], axis=2)
            fed_back, carried = errors[t] @ recurrent, cell_error * cell_by_cell[t]

        peeped = np.concatenate([before, after, before], axis=3)
        drive_error = torch.from_numpy(errors)
        return (
            drive_error,
            torch.einsum("tdbg,tdbh->dgh", drive_error, torch.from_numpy(outputs[:-1])),
            torch.from_numpy((errors[..., : peeped.shape[3]] * peeped).sum(axis=(0, 2))),
        )
