"""Cells on this machine, at the lowest priority."""

from dataclasses import replace

from antehoc.extending import Job, LocalExecutor, Stage


class NiceExecutor(LocalExecutor):
    def submit(self, cell: str, job: Job, stage: Stage) -> str:
        return super().submit(cell, replace(job, arguments=["nice", "-n", "19", *job.arguments]), stage)
