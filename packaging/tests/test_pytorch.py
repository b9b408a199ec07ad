"""PyTorch, which loads its own libgomp for all to see."""

import re

from sandbox import Sandbox

TRAIN = """
    import torch

    torch.manual_seed(0)
    data = torch.utils.data.TensorDataset(torch.randn(128, 3, 32, 32), torch.randint(4, (128,)))
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.LazyLinear(4))
    model(data[:1][0])
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    for images, labels in torch.utils.data.DataLoader(data, 32, num_workers=2):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
    print(loss.item())
    (used,) = [runtime for runtime in omp_runtime.info().runtimes if runtime.libraries]
    assert any(library.endswith("/libtorch_cpu.so") for library in used.libraries)
"""


def test_training_gives_the_same_loss_on_our_runtime(sandbox: Sandbox) -> None:
    own = float(sandbox.python(f"{TRAIN}\n    assert not used.is_ours"))
    ours = float(sandbox.python(f"    omp_runtime.activate()\n{TRAIN}\n    assert used.is_ours"))
    assert abs(ours - own) < 1e-4


def test_it_shares_one_runtime_and_one_profile_with_scikit_learn(sandbox: Sandbox) -> None:
    report = sandbox.python("""
        omp_runtime.activate()
        import sklearn.cluster, torch
        from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

        torch.set_num_threads(2)
        assert _openmp_effective_n_threads() == 2
        with omp_runtime.profile() as report:
            sklearn.cluster.KMeans(3, n_init=1).fit(torch.randn(100_000, 4).tanh().numpy())
        report.save("report.txt")
        print(open("report.txt").read())
    """)
    for library in "_k_means_lloyd", "libtorch_cpu":
        assert re.search(rf" parallel .* {library}\.", report), report
