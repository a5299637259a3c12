"""PyTorch: what it hands to cuSOLVER, cuFFT, cuSPARSE, cuBLASLt and cuDNN, against the CPU."""

import cases
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.manual_seed(0)
torch.backends.cudnn.allow_tf32 = False


def agree(function, *inputs, tolerance=1e-3):
    result = function(*(tensor.cuda() for tensor in inputs))
    torch.testing.assert_close(result, function(*inputs), check_device=False, rtol=tolerance, atol=tolerance)


def solvers():
    a = torch.randn(16, 16)
    positive = a @ a.T + 16 * torch.eye(16)
    agree(torch.linalg.solve, positive, a)
    agree(torch.linalg.cholesky, positive)
    agree(torch.linalg.eigvalsh, positive)
    agree(torch.linalg.svdvals, a)
    agree(lambda x: torch.linalg.qr(x).R.abs(), a)
    agree(torch.linalg.inv, torch.stack([positive, 2 * positive]))


def transforms():
    agree(torch.fft.rfft2, torch.randn(16, 32))
    agree(torch.fft.fft, torch.randn(2, 101, dtype=torch.complex128))


def sparse():
    a, b = torch.randn(32, 32).relu(), torch.randn(32, 8)
    agree(lambda x, y: x.to_sparse_csr() @ y, a, b)
    agree(lambda x: torch.sparse.mm(x.to_sparse(), x.to_sparse()).to_dense(), a)


def tensor_cores():
    a, b, bias = (torch.randint(-2, 3, shape).float() for shape in ((128, 64), (128, 64), (128,)))
    agree(lambda x, y, z: functional.linear(x.half(), y.half(), z.half()), a, b, bias)
    agree(lambda x, y: torch._int_mm(x.char(), y.char().T), a, b)
    one, (x, y) = torch.ones((), device="cuda"), (tensor.cuda().to(torch.float8_e4m3fn) for tensor in (a, b))
    assert torch.equal(torch._scaled_mm(x, y.T, one, one, out_dtype=torch.float32).cpu(), a @ b.T)


def recurrent():
    layer = torch.nn.LSTM(8, 16)
    agree(lambda x: layer.to(x.device)(x)[0], torch.randn(4, 2, 8))


def convolutions():
    images, filters = torch.randint(-2, 3, (2, 16, 8, 8)).float(), torch.randint(-2, 3, (16, 16, 3, 3)).float()
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, benchmark_limit=3, allow_tf32=False):
        agree(functional.conv_transpose2d, images, filters)
    agree(lambda x, y: functional.conv2d(x.half().to(memory_format=torch.channels_last), y.half()), images, filters)


def attention():
    inputs = torch.randn(3, 1, 2, 64, 64).half()
    wanted = functional.scaled_dot_product_attention(*inputs.float(), is_causal=True)
    for backend in SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.CUDNN_ATTENTION:
        with sdpa_kernel(backend):
            result = functional.scaled_dot_product_attention(*inputs.cuda(), is_causal=True)
        torch.testing.assert_close(result.cpu().float(), wanted, rtol=1e-2, atol=1e-2)


def compiled_at_run_time():
    agree(torch.special.i1, torch.rand(64))
    agree(torch.prod, torch.rand(8) + 1)


cases.run(solvers, transforms, sparse, tensor_cores, recurrent, convolutions, attention, compiled_at_run_time)
