"""A model small enough for any CPU, made from a config, and the words that scripts put in its mouth."""

import json
from pathlib import Path

from transformers import Qwen2Config, Qwen2ForCausalLM, Qwen2Tokenizer, set_seed

from taskmill.engines.llm import ChatModel
from taskmill.schemas.rollout import Settings
from taskmill.schemas.task import submit
from taskmill.trainers.rollouts.agent_loop import RolloutAgent
from tests.chat_server import ChatServer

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


def look(text):
    return {"tool": "run_sql", "arguments": {"query": f"select '{text}'"}}


SLIPS = [
    f'<tool_call>\n{{"name": "submit", "arguments": {{"answer": "1}}}}\n</tool_call>{END}',
    f"<tool_call>submit(1){END}",
    f"<think>\n{spoken(submit('?')).removesuffix(END)}\n</think>\n\n{spoken(look('after a thought'))}",
    f"<think>\n{spoken(submit('?')).removesuffix(END)}\n</think>\n\nNo call.{END}",
    spoken({"tool": "peek", "arguments": {}}),
    spoken({"tool": "submit", "arguments": ["?"]}),
    spoken(look("first")).replace(END, f'\n<tool_call>{{"name": "submit"}}</tool_call>{END}'),
    spoken(*map(look, range(9))),
    spoken({"tool": [7], "arguments": {}}),
    spoken({"tool": "\ud800", "arguments": {}}),
    spoken(look("a\nb")).replace("\\n", "\n"),
    spoken(look("first"), submit("?")).replace("</tool_call>", "</tool_call><tool_response>imagined", 1),
]


def as_rollout_plays(corpus, task, script):
    """The status, reward and turns that `taskmill rollout` gives these words, and the replies to them."""
    with ChatServer([turn.removesuffix(END) for turn in script]) as server:
        settings = Settings(corpus=corpus.version, model="any", protocol="text")
        rollout = RolloutAgent(corpus, ChatModel(server.url, "any"), settings).play(task, 0)
    roles = [message["role"] for message in rollout.messages]
    seen = rollout.messages[len(task.prompt) : len(roles) - roles[::-1].index("assistant")]
    replies = [message["content"] for message in seen if message["role"] != "assistant"]
    return (rollout.status, rollout.reward, rollout.turns), replies


def in_xml(answer):
    """A broken call and then a submission, as Qwen3.5 and Qwen3-Coder write them."""
    calls = "<function submit", f"<function=submit>\n<parameter=answer>\n{answer}\n</parameter>\n</function>"
    return [f"<tool_call>\n{call}\n</tool_call>{END}" for call in calls]
