"""Feed frames one at a time, and render depth from any pose."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor

from antehoc import InputError
from antehoc.studies.stream_write.carrier import Carrier, Delta, Evidence, Sums
from antehoc.studies.stream_write.scenes.episodes import Bounds
from antehoc.studies.stream_write.scenes.frames import Array, Camera, Frame
from antehoc.studies.stream_write.views import Sightings
from antehoc.studies.stream_write.writes import Arrival, WriteRule


class Stream:
    """A scene's state. It keeps running sums and no frames, so every arrival costs the same.

    The warm-up frames fix the bounds for good. `rule` proposes a write at each arrival, and `commit` names
    the matrices that take it. `most_views` clamps the count of views that the carrier is shown.
    """

    def __init__(
        self,
        carrier: Carrier,
        warm_up: Sequence[Frame],
        rule: WriteRule | None = None,
        commit: Collection[str] = Delta._fields,
        most_views: int | None = None,
    ) -> None:
        if not set(commit) <= set(Delta._fields):
            raise InputError(f'commit takes a list of "fuse" and "complete", not {commit!r}')
        self.carrier, self.rule, self.commit, self.most_views = carrier, rule, commit, most_views
        self.bounds = Bounds.around(warm_up)
        self.delta = Delta.zero()
        self._sums = self._lift(warm_up)
        self._decoded: tuple[Sums, Delta, Tensor] | None = None

    @torch.no_grad()
    def add(self, frame: Frame) -> None:
        """Cache the frame, then propose and commit its write."""
        self._sums = self._sums.plus(self._lift([frame]))
        if self.rule is None:
            return
        arrival = Arrival(frame, self.bounds, self.evidence())
        proposal = self.rule.propose(self.carrier, arrival, self.delta)
        committed = {name: getattr(proposal, name) for name in self.commit}
        self.delta = self.delta.plus(Delta.zero()._replace(**committed))

    @torch.no_grad()
    def evidence(self) -> Evidence:
        return self.carrier.weigh(self._sums, self.most_views)

    @torch.no_grad()
    def field(self) -> Tensor:
        """Colour and density at each voxel, from the whole cache and the present `delta`."""
        if self._decoded is None or self._decoded[0] is not self._sums or self._decoded[1] is not self.delta:
            self._decoded = (self._sums, self.delta, self.carrier.decode(self.evidence(), self.delta))
        return self._decoded[2]

    def render(self, camera: Camera) -> Array:
        """(height, width) distances along each pixel's ray, in metres; 0 where the ray misses the bounds."""
        return self.carrier.renderer.depth(self.field(), self.bounds, camera)

    @torch.no_grad()
    def _lift(self, frames: Sequence[Frame]) -> Sums:
        sightings = [Sightings.of(frame, self.bounds, self.carrier.grid) for frame in frames]
        return self.carrier.lift(Sightings.join(sightings))
