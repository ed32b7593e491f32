"""Continues a text with pretrained GPT-2, or with a Llama-style model.

Needs tokenizers, and huggingface_hub to download a model.
"""

from __future__ import annotations

import argparse
import sys
import time

import models
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import eagerly as torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prompt", nargs="?", default="The history of the printing press begins")
    add("--model", default="openai-community/gpt2", help="a name on the hub, or a folder (default: %(default)s)")
    add("--tokens", type=int, default=50, help="how many to add, at most (default: %(default)s)")
    add("--temperature", type=float, default=0.8, help="0 always takes the likeliest token (default: %(default)s)")
    add("--top-k", type=int, default=50, help="draw from this many likeliest tokens (default: %(default)s)")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.tokens < 1 or options.top_k < 1 or not options.temperature >= 0:
        parser.error("--tokens and --top-k must be positive, and --temperature must not be negative")

    try:
        model = models.load(options.model)
        if not isinstance(model, models.GPT2 | models.Llama):
            raise ValueError(f"{type(model).__name__} does not continue texts")
        tokenizer = Tokenizer.from_file(str(models.find_file(options.model, "tokenizer.json")))
    except Exception as error:  # the hub's client and the tokenizer raise many unrelated types
        sys.exit(f"Cannot use {options.model}: {error}")
    prompt = tokenizer.encode(options.prompt).ids
    if not prompt:
        parser.error("the prompt is empty")
    if len(prompt) + options.tokens > model.max_length:
        parser.error(f"{len(prompt)} tokens of prompt and {options.tokens} more exceed the model's {model.max_length}")

    torch.manual_seed(options.seed)
    print(options.prompt, end="", flush=True)
    stream = DecodeStream(prompt)  # holds back a character that is split over tokens
    count, start = 0, time.perf_counter()
    for token in models.generate(model, prompt, options.tokens, options.temperature, options.top_k):
        count += 1
        if token == model.config.get("eos_token_id"):
            break
        print(stream.step(tokenizer, token) or "", end="", flush=True)
    print(flush=True)
    print(f"{count} tokens, {count / (time.perf_counter() - start):.1f} a second", file=sys.stderr)


if __name__ == "__main__":
    main()
