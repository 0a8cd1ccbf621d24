"""An address at which nothing listens is refused at once. This needs no Ray."""

import socket

import pytest

from antehoc import InputError
from antehoc.run.ray import require_listener


@pytest.mark.parametrize("scheme", ["", "ray://"])
def test_a_closed_port_is_refused_with_the_cause(scheme):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = f"{scheme}127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(InputError, match=f"RAY_ADDRESS={address}: Connection refused"):
            require_listener(address)
        own.listen()
        require_listener(address)


def test_a_mistyped_port_is_refused_and_a_word_is_left_to_ray():
    with pytest.raises(InputError, match="'63x9'"):
        require_listener("127.0.0.1:63x9")
    require_listener("auto")
