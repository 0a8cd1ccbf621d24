"""Put a model in llama.cpp without its converter, and ask a server of our own for tokens.

`write_model` covers the model types that get an adapter, with a byte-level BPE tokenizer and no RoPE scaling.
Its files are for measuring by token ids. They hide which token ends an answer, since a row that left a batch
would split it into pieces too small for BLAS.
"""

import json
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection

import gguf
from transformers.pytorch_utils import Conv1D

from antehoc.studies.unloop.gguf_adapter import ARCHITECTURES

ONE_THREAD = ["--threads", "1", "--gpu-layers", "0", "--no-warmup"]
PLAIN_ATTENTION = ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"]
_MOST_ROWS = 128


def write_model(model, path):
    """As float32, which holds a bfloat16 checkpoint exactly."""
    config = model.network.config
    architecture = ARCHITECTURES[config.model_type]
    (number,) = (key for key, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names = gguf.get_tensor_name_map(number, config.num_hidden_layers)
    writer = gguf.GGUFWriter(path, architecture)
    _add_sizes(writer, model)
    _add_vocabulary(writer, model)
    for name, weight in model.network.named_parameters():  # a tied head is left out, as llama.cpp expects
        stored = _as_stored(name, weight.detach().float(), model.network, architecture)
        known = names.get_name(name.replace(".dt_bias", ".dt_proj.bias"), try_suffixes=(".weight", ".bias"))
        writer.add_tensor(known, stored.contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_sizes(writer, model):
    config = model.network.config
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(model.weight(0).shape[1])
    writer.add_head_count(config.num_attention_heads)
    if writer.arch == "gpt2":
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
        return
    head, rope = config.head_dim, config.rope_parameters
    rotated = int(head * rope.get("partial_rotary_factor", 1))
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head)
    writer.add_value_length(head)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(rope["rope_theta"])
    writer.add_rope_dimension_count(rotated)
    if writer.arch == "qwen35":
        if config.linear_num_key_heads != config.linear_num_value_heads:
            raise ValueError("llama.cpp orders grouped linear-attention heads differently")
        writer.add_rope_dimension_sections([len(range(axis, rotated // 2, 3)) for axis in range(3)] + [0])
        writer.add_full_attention_interval(config.layer_types.index("full_attention") + 1)
        writer.add_ssm_conv_kernel(config.linear_conv_kernel_dim)
        writer.add_ssm_state_size(config.linear_key_head_dim)
        writer.add_ssm_group_count(config.linear_num_key_heads)
        writer.add_ssm_time_step_rank(config.linear_num_value_heads)
        writer.add_ssm_inner_size(config.linear_value_head_dim * config.linear_num_value_heads)


def _add_vocabulary(writer, model):
    tokenizer = model.tokenizer
    numbers = range(len(tokenizer))
    # The server fails on an answer that is not valid UTF-8, so parts of characters are to print nothing.
    texts = tokenizer.batch_decode([[number] for number in numbers])
    types = [gguf.TokenType.UNUSED if "\ufffd" in text else gguf.TokenType.NORMAL for text in texts]
    tokens, special = tokenizer.convert_ids_to_tokens(list(numbers)), tokenizer.added_tokens_decoder
    for number in special:
        tokens[number], types[number] = f"<special {number}>", gguf.TokenType.CONTROL
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(max(special))


def _as_stored(name, weight, network, architecture):
    """What llama.cpp's converter does to a tensor."""
    if weight.ndim == 2 and isinstance(network.get_submodule(name.rpartition(".")[0]), Conv1D):
        return weight.T
    if architecture == "llama" and name.endswith(("q_proj.weight", "k_proj.weight")):
        # Its RoPE turns neighbouring coordinates, where transformers pairs a head's two halves.
        return weight.unflatten(0, (-1, 2, network.config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
    if architecture == "qwen35":
        if name.endswith("A_log"):
            return -weight.exp()
        if name.endswith("conv1d.weight"):
            return weight[:, 0]
        if name.endswith("norm.weight") and "linear_attn" not in name:
            return weight + 1
    return weight


@contextmanager
def served(model_file, *options):
    """Run `llama-server` on one CPU thread. Gives a function from a `/completion` request to its reply."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", model_file, "--host", "127.0.0.1", "--port", port, "--offline"]
    command += ["--cache-ram", 0, *ONE_THREAD, *PLAIN_ATTENTION, *options]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(map(str, command), stdout=log, stderr=log) as server,
    ):
        try:
            while not _is_ready(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(f"llama-server stopped:\n{log.read()[-2000:]}")
                time.sleep(0.1)
            yield partial(_ask, port, "/completion")
        finally:
            server.terminate()


def greedy(model_file, prompts, limit, *options):
    """The `limit` likeliest tokens after each prompt. Rows in order of length read their prompts together."""
    order, answers = sorted(range(len(prompts)), key=lambda row: len(prompts[row])), {}
    for start in range(0, len(order), _MOST_ROWS):
        rows = order[start : start + _MOST_ROWS]
        batch = [prompts[row] for row in rows]
        context = len(batch) * (len(batch[-1]) + limit + 2)
        sizes = ["--parallel", len(batch), "--ctx-size", context, "--batch-size", context, "--no-kv-unified"]
        request = {
            "prompt": batch,
            "n_predict": limit,
            "return_tokens": True,
            "samplers": ["top_k"],
            "top_k": 1,
        }
        with served(model_file, *sizes, *options) as complete:
            replies = complete(request)
        answers |= {rows[reply["index"]]: reply["tokens"] for reply in (replies if rows[1:] else [replies])}
    return [answers[row] for row in range(len(prompts))]


def log_probabilities(complete, tokens, count):
    """The `count` likeliest next tokens, each with its log-probability."""
    reply = complete({"prompt": list(tokens), "n_predict": 1, "n_probs": count, "temperature": 0})
    return {each["id"]: each["logprob"] for each in reply["completion_probabilities"][0]["top_logprobs"]}


def _is_ready(port):
    with suppress(ConnectionError, RuntimeError):
        return _ask(port, "/health")["status"] == "ok"
    return False


def _ask(port, path, request=None):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST" if request else "GET", path, request and json.dumps(request))
        reply = json.load(connection.getresponse())
    if "error" in reply:
        raise RuntimeError(f"llama-server: {reply['error']}")
    return reply
