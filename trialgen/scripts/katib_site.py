"""A trial's sitecustomize: lets Katib's `report_metrics` work outside a pod.

That function reads its namespace from a file that only a pod has. Nothing is imported or changed until the trial
imports Katib's SDK.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # `typing` would slow the start of every Python
if TYPE_CHECKING:
    from typing import Any


def adapt() -> None:
    utils = sys.modules.get("kubeflow.katib.utils.utils")
    stubs = sys.modules.get("kubeflow.katib.katib_api_pb2_grpc")
    if utils and not os.path.isdir("/var/run/secrets/kubernetes.io"):
        vars(utils)["get_current_k8s_namespace"] = lambda: os.environ.get("TRIMPOT_NAMESPACE", "default")
    if not stubs:
        return
    initialise = stubs.DBManagerStub.__init__

    # A trial outlives a restart of the service, so a report that has a timeout waits for it.
    def initialise_to_wait(stub: Any, channel: Any) -> None:
        initialise(stub, channel)
        report = stub.ReportObservationLog

        def report_when_ready(*arguments: Any, **options: Any) -> Any:
            return report(*arguments, **{"wait_for_ready": bool(options.get("timeout")), **options})

        stub.ReportObservationLog = report_when_ready

    stubs.DBManagerStub.__init__ = initialise_to_wait


class KatibFinder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != "kubeflow.katib":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: Any) -> None:
                execute(module)
                adapt()

            spec.loader.exec_module = execute_and_adapt
        return spec


def run_the_hidden_sitecustomize() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ModuleNotFoundError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


sys.meta_path.insert(0, KatibFinder())
run_the_hidden_sitecustomize()
