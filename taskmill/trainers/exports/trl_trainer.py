"""TRL's GRPOTrainer, with turns played as `taskmill rollout` plays them. It needs TRL 1.20."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

from accelerate.utils import gather_object
from trl import GRPOTrainer
from trl.chat_template_utils import parse_response

from taskmill.episodes.episode import Episode
from taskmill.schemas.task import Json
from taskmill.trainers.exports.generated_turns import as_tool_results, read_tagged_calls

_THREADS = 64  # they only wait, for sandboxes or for a server


class EpisodeTrainer(GRPOTrainer):
    """Takes `environments(export)` as its `environment_factory`, and hands each whole message to an episode.

    TRL's own loop ends a rollout at a call that it cannot parse, and goes on after an episode has ended.
    """

    def _tool_call_loop(
        self,
        _prompts: object,
        prompt_ids: list[list[int]],
        completion_ids: list[list[int]],
        _completions: object,
        logprobs: list[list[float]] | None,
        sampling_mask: list[list[list[int]]] | None,
        *_images: object,
    ) -> tuple[Any, ...]:
        """Plays each rollout on from its first message, and returns what TRL's own loop does."""
        masks = [[1] * len(ids) for ids in completion_ids]
        completions: list[list[Json]] = [[] for _ in completion_ids]
        starts = dict.fromkeys(range(len(completion_ids)), 0)  # of the message that each has yet to play
        for turn in range(1, self.max_tool_calling_iterations + 1):
            messages = {
                i: self._read(i, prompt_ids[i] + completion_ids[i][:start], completion_ids[i][start:])
                for i, start in starts.items()
            }
            with ThreadPoolExecutor(_THREADS) as pool:
                steps = {i: pool.submit(self._episode(i).step, said) for i, said in messages.items()}
            replies = {}  # the tokens that answer each rollout that goes on
            for i, step in steps.items():
                results = as_tool_results(self._episode(i), messages[i], step.result())
                completions[i] += [messages[i], *results]
                if not self._episode(i).done:
                    ids = self._get_tool_suffix_ids(results)
                    if len(completion_ids[i]) + len(ids) < self._room(prompt_ids[i]):
                        replies[i] = ids
            if turn == self.max_tool_calling_iterations or not self._any_process(bool(replies)):
                break

            contexts = [prompt_ids[i] + completion_ids[i] + ids for i, ids in replies.items()]
            said, said_logprobs, said_mask = self._generate_single_turn(contexts, None, {}, num_generations=1)
            starts = {i: len(completion_ids[i]) + len(ids) for i, ids in replies.items()}
            for place, (i, ids) in enumerate(replies.items()):
                kept = slice(self._room(prompt_ids[i]) - starts[i])
                completion_ids[i] = completion_ids[i] + ids + said[place][kept]
                masks[i] += [0] * len(ids) + [1] * len(said[place][kept])
                if logprobs is not None:
                    logprobs[i] += [0.0] * len(ids) + said_logprobs[place][kept]
                if sampling_mask is not None:
                    sampling_mask[i] += [[token] for token in ids] + said_mask[place][kept]

        calls = sum(len(message.get("tool_calls", ())) for played in completions for message in played)
        no_images: list[list[object]] = [[] for _ in completions]
        return masks, completions, completion_ids, logprobs, sampling_mask, calls, 0, no_images  # none raises

    def _episode(self, rollout: int) -> Episode:
        return self.environments[rollout]._episode

    def _read(self, rollout: int, context: list[int], ids: list[int]) -> Json:
        """The message that these tokens spell. In a format that only TRL reads, a broken call is no call."""
        episode, tokenizer = self._episode(rollout), self._tokenizer
        if self._writes_tagged_json:
            return read_tagged_calls(episode, tokenizer.decode(ids).removesuffix(tokenizer.eos_token))
        return parse_response(tokenizer, ids, prefix=context, tools=episode.tools)

    @cached_property
    def _writes_tagged_json(self) -> bool:
        """Whether a call, as the chat template writes it, is one that `read_tagged_calls` reads back."""
        call = {"type": "function", "function": {"name": "submit", "arguments": {"answer": "1"}}}
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "", "tool_calls": [call]}]
        read = read_tagged_calls(self._episode(0), self._tokenizer.apply_chat_template(chat, tokenize=False))
        functions = [each["function"] for each in read.get("tool_calls", ())]
        return functions == [{"name": "submit", "arguments": '{"answer": "1"}'}]

    def _room(self, prompt: list[int]) -> int:
        """How many tokens a completion of this prompt may have."""
        if self.use_vllm and self.vllm_mode == "colocate":
            context = self.vllm_generation.llm.llm_engine.model_config.max_model_len
        else:
            context = self.model.config.get_text_config().max_position_embeddings
        return min(self.max_completion_length, context - len(prompt))

    def _any_process(self, goes_on: bool) -> bool:
        """Processes that share a vLLM must all ask it for every turn, even with no rollout left to play."""
        if self.use_vllm and (self.vllm_mode == "server" or self.args.vllm_tensor_parallel_size > 1):
            return any(gather_object([goes_on]))
        return goes_on
