"""An MLflow tracking server, through MLflow's client, which knows the user's credentials."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from antehoc.errors import InputError, require_extra
from antehoc.inputs.training.logs.log import Log
from antehoc.inputs.training.logs.mlflow_sqlite import stored_points
from antehoc.inputs.training.series import Points

# By default the client reports its use, and retries an unreachable server for minutes.
_CLIENT_DEFAULTS = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2"}


def is_address(source: str) -> bool:
    return re.match(r"https?://|databricks://", source, re.IGNORECASE) is not None


def without_credentials(text: str) -> str:
    """
    >>> without_credentials("https://me:secret@example.org/mlflow")
    'https://example.org/mlflow'
    """
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def read_server(address: str, wants_experiment: Callable[[str], bool]) -> Iterator[Log]:
    """Each run that is not deleted, in the wanted experiments."""
    require_extra("mlflow", "mlflow")
    with _asking(address):
        from mlflow import MlflowClient

        client = MlflowClient(address)
        runs = [
            (experiment.name, run)
            for experiment in _pages(client.search_experiments)
            if wants_experiment(experiment.name)
            for run in _pages(partial(client.search_runs, [experiment.experiment_id]))
        ]
    for experiment, run in sorted(runs, key=lambda pair: pair[1].info.start_time or 0):
        yield Log(
            run.info.run_name or run.info.run_id,
            sorted(run.data.metrics),
            partial(_read_metric, address, client, run.info.run_id),
            format="mlflow",
            state=run.info.status,
            experiment=experiment,
            run_id=run.info.run_id,
            params=run.data.params,
        )


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


def _read_metric(address: str, client: Any, run_id: str, metric: str) -> Points:
    with _asking(address):
        history = client.get_metric_history(run_id, metric)
    return stored_points([(point.timestamp, point.value, point.step) for point in history])


@contextmanager
def _asking(address: str) -> Iterator[None]:
    added = {name: value for name, value in _CLIENT_DEFAULTS.items() if name not in os.environ}
    os.environ.update(added)
    try:
        from mlflow.exceptions import MlflowException

        try:
            yield
        except MlflowException as error:
            message = f"{address}: MLflow's client failed; check the address and your credentials ({error})"
            raise InputError(without_credentials(message)[:600]) from None
    finally:
        for name in added:
            del os.environ[name]
