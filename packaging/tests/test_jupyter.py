"""A real Jupyter kernel."""

import html
import json
import re
from typing import Any

from sandbox import Sandbox


def run_notebook(sandbox: Sandbox, kernel: str, *cells: str) -> list[Any]:
    """Each cell's outputs."""
    outputs = sandbox.python(f"""
        import json, nbclient, nbformat.v4
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in {cells!r}])
        nbclient.execute(notebook, kernel_name={kernel!r})
        print(json.dumps([cell.outputs for cell in notebook.cells]))
    """)
    return list(json.loads(outputs))


def test_a_notebook_shows_the_report_and_the_bindings(sandbox: Sandbox) -> None:
    fit = "KMeans(3, n_init=1).fit(numpy.random.rand(9000, 4))"
    *_, (report,), quiet, (info,) = run_notebook(
        sandbox,
        "python3",
        "import omp_runtime; omp_runtime.activate()",
        "import numpy; from sklearn.cluster import KMeans",
        f"with omp_runtime.profile() as report:\n    {fit}",
        f"with omp_runtime.profile(show=False) as report:\n    {fit}",
        "omp_runtime.info()",
    )
    frame = re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"[^<>]*></iframe>', report["data"]["text/html"])
    assert frame and "_k_means_lloyd" in html.unescape(frame[1])
    assert " parallel " in report["data"]["text/plain"]
    assert not quiet
    assert re.search(r"This runtime: .*\n(  .*\n)*  .*_k_means_lloyd", info["data"]["text/plain"])


def test_a_kernel_that_starts_through_omp_run_needs_no_change_to_the_notebook(sandbox: Sandbox) -> None:
    folder = sandbox.folder / ".local/share/jupyter/kernels/omp"
    folder.mkdir(parents=True)
    argv = [f"{sandbox.prefix}/bin/omp", "run", "--", f"{sandbox.prefix}/bin/python"]
    argv += ["-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (folder / "kernel.json").write_text(
        json.dumps({"display_name": "Python (omp)", "language": "python", "argv": argv})
    )
    check = "[runtime.is_ours for runtime in omp_runtime.info().runtimes if runtime.libraries]"
    _, (result,) = run_notebook(sandbox, "omp", "import sklearn.cluster, omp_runtime", check)
    assert result["data"]["text/plain"] == "[True]"
