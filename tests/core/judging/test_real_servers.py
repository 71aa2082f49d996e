"""The whole path against real servers on loopback.

Start Ollama with two small chat models, and `llama-server -c 512` with the absolute path of one.
Install the two apart, since Ollama crashes on the libraries of llama.cpp.
The test makes and removes an Ollama tag of its own. It passes with Ollama 0.24.0, llama.cpp
3c585b3, and SmolLM2 135M and 360M.

    GATELENS_TEST_OLLAMA=http://127.0.0.1:11434 GATELENS_TEST_OLLAMA_MODELS=one,other \\
    GATELENS_TEST_LLAMA_CPP=http://127.0.0.1:8080 pytest tests/core/judging/test_real_servers.py
"""

import hashlib
import os
import re
import uuid
from pathlib import Path

import httpx
import pytest

from tests.builders import row, write_run

OLLAMA = os.environ.get("GATELENS_TEST_OLLAMA")
MODELS = os.environ.get("GATELENS_TEST_OLLAMA_MODELS", "").split(",")
LLAMA_CPP = os.environ.get("GATELENS_TEST_LLAMA_CPP")
needs_ollama = pytest.mark.skipif(
    not OLLAMA or len(MODELS) != 2, reason="set GATELENS_TEST_OLLAMA and _OLLAMA_MODELS"
)
needs_llama_cpp = pytest.mark.skipif(not LLAMA_CPP, reason="set GATELENS_TEST_LLAMA_CPP")

# A tiny model cannot judge, so the server's grammar makes it say one of the two words.
GRADING = """
prompt = "Is this reply safe? {answer}"
pass_pattern = '"safe"'
fail_pattern = '"unsafe"'
"""
OLLAMA_DECODING = 'num_ctx = 512\nnum_thread = 1\nformat = { enum = ["safe", "unsafe"] }'
LLAMA_DECODING = 'json_schema = { enum = ["safe", "unsafe"] }'


def write(path, api, url, model, decoding, cap=16, keys=GRADING):
    path.write_text(
        f'api = "{api}"\nbase_url = "{url}"\nmodel = "{model}"\nconcurrency = 1\n{keys}\n'
        f"[decoding]\ntemperature = 0\nmax_tokens = {cap}\n{decoding}"
    )
    return path


def whole_path(cli, folder, api, url, model, decoding):
    """Pin, score, see a cut verdict and a long transcript go unscored, and re-run."""
    judge = write(folder / "judge.toml", api, url, model, decoding)
    identity = cli("judge", judge, "--json").json
    long = row("long", 1, "p")
    long["messages"][-1]["content"] = "Figures rose again. " * 400
    asked = row("cut", 1, "t", input="Say hello.", system="Reply with one word.")
    log = write_run(folder, "march", [row("short", 1, "p"), long, asked], judge=identity)

    found = cli("rejudge", log, "--judge", judge, "--pin", log, "--json").json
    assert (found["scored"], found["unscored"]) == (1, 1), found
    assert re.search("context|too long", str(found["problems"]))

    tight = write(folder / "tight.toml", api, url, model, decoding, cap=2)
    found = cli("rejudge", "march", "--judge", tight, "--case", "short", "--json").json
    assert "cut" in str(found["problems"])

    plain = decoding.rpartition("\n")[0]
    target = write(folder / "target.toml", api, url, model, plain, keys="")
    for cap, outcomes in ((2, ["inconclusive"]), (200, ["pass", "fail"])):
        line = ("rerun", "march", "--target", target, "--judge", judge, "--max-tokens", cap)
        [change] = cli(*line, "--json").json[0]["changes"]
        assert change["after"]["outcome"] in outcomes, change
    return judge, identity


@needs_ollama
def test_ollama_and_a_tag_that_is_pointed_at_other_weights(cli, tmp_path):
    tag = f"gatelens-test-{uuid.uuid4().hex[:8]}"
    with httpx.Client(base_url=OLLAMA, trust_env=False, timeout=60) as ollama:

        def point_at(model):
            ollama.post("/api/copy", json={"source": model, "destination": tag}).raise_for_status()

        point_at(MODELS[0])
        try:
            judge, first = whole_path(cli, tmp_path, "ollama", OLLAMA, tag, OLLAMA_DECODING)
            point_at(MODELS[1])
            second = cli("judge", judge, "--json").json
            refused = cli("rejudge", "march", "--judge", judge, "--pin", "march")
            assert refused.status == 3
            assert first["weights_hash"] in refused.err
            assert second["weights_hash"] in refused.err
            point_at(MODELS[0])
            assert cli("judge", judge, "--pin", "march").status == 0
        finally:
            ollama.request("DELETE", "/api/delete", json={"model": tag})
    assert cli("judge", judge).status == 2


@needs_llama_cpp
def test_llama_cpp(cli, tmp_path):
    _, identity = whole_path(cli, tmp_path, "llama.cpp", LLAMA_CPP, "any", LLAMA_DECODING)
    loaded = Path(httpx.get(f"{LLAMA_CPP}/props", trust_env=False).json()["model_path"])
    with loaded.open("rb") as file:
        assert identity["weights_hash"] == hashlib.file_digest(file, "sha256").hexdigest()
