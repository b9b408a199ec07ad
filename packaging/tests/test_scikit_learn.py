"""scikit-learn, whose wheel has a renamed libgomp."""

import re

from sandbox import Sandbox

FIT = """
    from sklearn.cluster import KMeans
    from sklearn.datasets import make_blobs
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import cross_val_score

    points, labels = make_blobs(4000, centers=5, cluster_std=3, random_state=0)
    print(round(KMeans(5, n_init=1, random_state=0).fit(points).inertia_, 3))
    print(cross_val_score(HistGradientBoostingClassifier(max_iter=5), points, labels, cv=2, n_jobs=2))
    (used,) = [runtime for runtime in omp_runtime.info().runtimes if any("_k_means" in it for it in runtime.libraries)]
"""


def test_it_gives_the_same_results_on_our_runtime(sandbox: Sandbox) -> None:
    own = sandbox.python(f"{FIT}\n    assert not used.is_ours", OMP_NUM_THREADS="1")
    assert sandbox.python(f"    omp_runtime.activate()\n{FIT}\n    assert used.is_ours") == own


def test_importing_it_first_is_an_error(sandbox: Sandbox) -> None:
    (sandbox.folder / "late.py").write_text("import sklearn.cluster, omp_runtime; omp_runtime.activate()")
    assert "OtherRuntimeError: Another OpenMP runtime" in sandbox.run("python", "late.py", status=1).stderr


def test_a_fit_is_profiled_after_an_earlier_one(sandbox: Sandbox) -> None:
    sandbox.python(f"""    omp_runtime.activate(){FIT}
    with omp_runtime.profile() as report:
        KMeans(5, n_init=1).fit(points)
    report.save("report.txt")
    """)
    report = (sandbox.folder / "report.txt").read_text()
    assert re.search(r"^script\.py:\d+ +parallel .* _k_means_lloyd\.", report, re.MULTILINE), report
    assert "histogram" not in report
