"""llama.cpp: SmolLM2 in F16 continues a text with every layer on the GPU, and then with none.

The arguments are llama.cpp's prefix, and a Python that has what its converter needs.
"""

import re
import subprocess
import sys
from pathlib import Path

MODEL, NEW_TOKENS = "HuggingFaceTB/SmolLM2-135M-Instruct", 4
FILES = ["config.json", "tokenizer*", "model.safetensors"]
# A prompt of more than 16 tokens goes through cuBLAS, and single tokens through llama.cpp's own kernels.
PROMPT = "The months are January, February, March, April, May, June, July, August, September,"

prefix, python = Path(sys.argv[1]), sys.argv[2]
converted = prefix.parent / "smollm2-f16.gguf"


def convert():
    code = (
        "import huggingface_hub as hub;"
        f"print(hub.snapshot_download({MODEL!r}, allow_patterns={FILES!r}))"
    )
    folder, partial = subprocess.check_output([python, "-c", code], text=True).strip(), converted.with_suffix(".part")
    converter = prefix / "bin/convert_hf_to_gguf.py"
    subprocess.run([python, converter, folder, "--outtype", "f16", "--outfile", partial], check=True)
    partial.rename(converted)


def complete(*placement):
    options = ["--temp", "0", "--ctx-size", "256", "--threads", "1", "--no-warmup", "--no-conversation", "--fit", "off"]
    command = [prefix / "bin/llama-completion", "--model", converted, "--prompt", PROMPT, "--predict", str(NEW_TOKENS)]
    done = subprocess.run([*command, *options, *placement], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    print(done.stderr, file=sys.stderr)
    done.check_returncode()
    print(done.stdout.strip())
    return done.stdout.strip(), done.stderr


if not converted.exists():
    convert()
wanted, _ = complete("--device", "none")
text, log = complete("--device", "CUDA0", "--gpu-layers", "99")
assert re.search(r"offloaded ([1-9]\d*)/\1 layers to GPU", log), "some layers stayed on the CPU"
assert text == wanted and len(text) > len(PROMPT)
print("PASS")
