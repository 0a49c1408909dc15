"""Episodes as an agent loop for verl, which alone imports this module."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from verl.experimental.agent_loop.agent_loop import AgentLoopOutput
from verl.experimental.agent_loop.tool_agent_loop import AgentData, AgentState, ToolAgentLoop
from verl.experimental.agent_loop.tool_parser import FunctionCall
from verl.tools.schemas import OpenAIFunctionToolSchema, ToolResponse

from taskmill.episodes.episode import Episode
from taskmill.trainers.exports.export_folder import open_export
from taskmill.trainers.exports.generated_turns import as_tool_results, read_tagged_calls

logger = logging.getLogger(__name__)

_open_export = cache(open_export)  # verl makes a loop for every episode
_semaphore = cache(asyncio.Semaphore)  # and starts a whole batch of them at once
# A full server keeps an opening waiting, which must not take the threads that turns need.
_OPENERS = ThreadPoolExecutor()


class EpisodeLoop(ToolAgentLoop):
    """verl's own loop keeps the tokens and their mask. The episode answers calls, and gives the reward."""

    def __init__(self, *args: Any, max_open: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        export = Path(self.rollout_config.agent.agent_loop_config_path).parent
        self._corpus, self._record = _open_export(export)
        self._slots = _semaphore(max_open)
        self.max_parallel_calls = None  # the episode has its own limit, and answers the calls past it

    async def run(
        self, sampling_params: dict[str, Any], **row: Any
    ) -> AgentLoopOutput | list[AgentLoopOutput]:
        """Plays the task of one dataset row, and returns its tokens with the episode's reward."""
        task = row["extra_info"]
        reward, max_turns = self._record["reward"], int(task["max_turns"])
        opening = partial(self._corpus.episode, task["task_id"], reward=reward, max_turns=max_turns)
        async with self._slots:
            episode = await self.loop.run_in_executor(_OPENERS, opening)
            try:
                self._set_tools(episode)
                output = await super().run(sampling_params, **row)
            finally:
                await asyncio.to_thread(episode.close)
        score = episode.score()
        output.reward_score = score.reward
        output.extra_fields["reward_extra_info"] = {
            "acc": float(score.success),
            "voided": float(score.status == "voided"),
        }
        if score.status != "error":
            return output
        logger.warning("An episode failed and is masked: %s", score.parts["reason"])
        if self.config.trainer.use_v1:
            return []  # it leaves its group, so the others' advantages are taken without it
        output.response_mask = [0] * len(output.response_mask)  # the older trainer needs every row
        return output

    def _set_tools(self, episode: Episode) -> None:
        self._episode, self.tool_schemas = episode, episode.tools
        self.tools = {tool["function"]["name"]: _ToolStub(tool) for tool in episode.tools}

    async def _handle_generating_state(self, agent_data: AgentData, *args: Any, **kwargs: Any) -> AgentState:
        """Generates a message, and plays it as one turn. The episode's end is the loop's."""
        known = len(agent_data.messages)
        await super()._handle_generating_state(agent_data, *args, **kwargs)
        if len(agent_data.messages) == known:  # a limit of verl's has ended the rollout
            return AgentState.TERMINATED
        message = self._read(agent_data)
        replies = await asyncio.to_thread(self._episode.step, message)
        if self._episode.done:
            return AgentState.TERMINATED
        # verl appends a reply for each call that it is told of, so it is told of one for each reply.
        results = as_tool_results(self._episode, message, replies)
        if self.tool_parser_name == "hermes" or not agent_data.tool_calls:
            agent_data.tool_calls = [FunctionCall(name=result["name"], arguments="{}") for result in results]
            agent_data.messages[-1] = self._build_assistant_message(message["content"], agent_data)
        self._replies = {id(call): reply for call, reply in zip(agent_data.tool_calls, results, strict=True)}
        return AgentState.PROCESSING_TOOLS

    def _read(self, agent_data: AgentData) -> dict[str, Any]:
        """The newest message. In a format that only verl reads, a call that it drops is no call."""
        if self.tool_parser_name == "hermes":
            text = self.tokenizer.decode(agent_data.response_ids).removesuffix(self.tokenizer.eos_token)
            return read_tagged_calls(self._episode, text)
        tool_calls = [
            {"id": call.tool_call_id or "", "function": {"name": call.name, "arguments": call.arguments}}
            for call in agent_data.tool_calls
        ]
        return {"role": "assistant", "content": agent_data.messages[-1]["content"], "tool_calls": tool_calls}

    async def _call_tool(self, tool_call: object, *_: object) -> tuple[ToolResponse, None, dict[str, Any]]:
        return ToolResponse(text=self._replies[id(tool_call)]["content"]), None, {}


class _ToolStub:
    """As much of a tool as verl's parsers of calls look at."""

    def __init__(self, tool: dict[str, Any]) -> None:
        self.tool_schema = OpenAIFunctionToolSchema.model_validate(tool)
