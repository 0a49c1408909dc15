"""A model small enough for any CPU, made from a config, and the words that scripts put in its mouth."""

import json
from pathlib import Path

from transformers import Qwen2Config, Qwen2ForCausalLM, Qwen2Tokenizer, set_seed

END = "<|im_end|>"


def save_model(folder: Path, texts: list[str], chat_template: str) -> str:
    tokenizer = Qwen2Tokenizer().train_new_from_iterator(
        texts, 2000, new_special_tokens=["<|im_start|>", END]
    )
    tokenizer.eos_token, tokenizer.chat_template = END, chat_template
    tokenizer.save_pretrained(folder)
    set_seed(0)
    config = Qwen2Config(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=2,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    Qwen2ForCausalLM(config).save_pretrained(folder)
    return str(folder)


def spoken(*calls) -> str:
    """One turn, as a Qwen model writes it."""
    written = (json.dumps({"name": call["tool"], "arguments": call["arguments"]}) for call in calls)
    return "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in written) + END
