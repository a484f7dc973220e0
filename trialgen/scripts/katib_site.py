"""A trial's sitecustomize, for Katib's gRPC calls outside a pod.

It gives the service's proxy to Katib's channels alone, and tells `report_metrics` the namespace that it would read from
a pod's file. No module is changed until the trial imports it.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # `typing` would slow the start of every Python
if TYPE_CHECKING:
    from typing import Any


PROXY = "TRIMPOT_GRPC_PROXY"


def adapt_grpc(grpc: Any) -> None:
    def with_proxy(open_channel: Any) -> Any:
        def insecure_channel(target: str, options: Any = None, *more: Any, **named: Any) -> Any:
            if PROXY in os.environ and str(target).rpartition("/")[2].startswith("katib-db-manager"):
                options = [*(options or []), ("grpc.http_proxy", os.environ[PROXY])]
            return open_channel(target, options, *more, **named)

        return insecure_channel

    for module in [grpc, getattr(grpc, "aio", None)]:
        if module and hasattr(module, "insecure_channel"):
            module.insecure_channel = with_proxy(module.insecure_channel)


def adapt_katib(katib: Any) -> None:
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


ADAPTERS = {"grpc": adapt_grpc, "kubeflow.katib": adapt_katib}


class Finder:
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in ADAPTERS:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: Any) -> None:
                execute(module)
                ADAPTERS[name](module)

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


if os.environ.get("grpc_proxy", "").startswith("http://trial:"):  # noqa: SIM112
    os.environ[PROXY] = os.environ.pop("grpc_proxy")
    os.environ.pop("no_grpc_proxy", None)
sys.meta_path.insert(0, Finder())
run_the_hidden_sitecustomize()
