"""Keep the authors of an anonymous study out of what its cells say and leave."""

from collections.abc import Mapping

from antehoc.record import events
from antehoc.record.hashing import masked
from antehoc.record.identity import Identity


def redacted(
    event: events.Event, files: Mapping[str, bytes], identity: Identity
) -> tuple[events.Event, dict[str, bytes]]:
    """An event and its files as they may be published. A kept file that names an author stays in `work/`."""
    update: dict[str, object] = {}
    if isinstance(event, events.Finished | events.Concluded):
        update["reason"] = identity.redacted(event.reason)
    if isinstance(event, events.Finished):
        update["facts"] = {
            name: identity.redacted(value) if isinstance(value, str) else value
            for name, value in event.facts.items()
        }
        update["outputs"] = {
            masked(name) if identity.found_in(name) else name: digest
            for name, digest in event.outputs.items()
        }
    public = {
        name: identity.redacted(content.decode()).encode() if name.startswith("environments/") else content
        for name, content in files.items()
        if name.split("/")[1:2] != ["cells"] or not (identity.found_in(name) or identity.found_in(content))
    }
    return event.model_copy(update=update), public
