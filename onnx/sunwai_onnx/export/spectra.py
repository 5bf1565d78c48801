"""A mel spectrogram made of operators that ONNX has."""

import torch


class MelPower(torch.nn.Module):
    """[batch, samples] to [batch, centred frames, bands]. `bank` is [frequencies, bands]."""

    def __init__(self, window: torch.Tensor, hop: int, bank: torch.Tensor) -> None:
        super().__init__()
        basis = torch.fft.rfft(torch.diag(window)).T
        self.fourier = torch.cat([basis.real, basis.imag]).unsqueeze(1)
        # Stacked twice, the bank also sums the squared real and imaginary parts.
        self.bank = bank.float().repeat(2, 1)
        self.hop, self.padding = hop, len(window) // 2

    def forward(self, audio: torch.Tensor) -> torch.Tensor:
        parts = torch.conv1d(audio[:, None], self.fourier, stride=self.hop, padding=self.padding)
        return parts.square().transpose(1, 2) @ self.bank
