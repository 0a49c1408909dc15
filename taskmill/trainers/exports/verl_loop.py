"""Episodes as an agent loop for verl, which alone imports this module."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

from verl.experimental.agent_loop.agent_loop import AgentLoopOutput
from verl.experimental.agent_loop.tool_agent_loop import AgentData, AgentState, ToolAgentLoop
from verl.tools.schemas import OpenAIFunctionToolSchema, ToolResponse

from taskmill.episodes.episode import Episode
from taskmill.trainers.exports.export_folder import open_export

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

    async def _handle_processing_tools_state(self, agent_data: AgentData) -> AgentState:
        """All the calls of a message are one turn, and the episode's end is the loop's."""
        tool_calls = [
            {"id": call.tool_call_id or "", "function": {"name": call.name, "arguments": call.arguments}}
            for call in agent_data.tool_calls
        ]
        replies = await asyncio.to_thread(self._episode.step, {"role": "assistant", "tool_calls": tool_calls})
        if self._episode.done:
            return AgentState.TERMINATED
        self._replies = {id(call): reply for call, reply in zip(agent_data.tool_calls, replies, strict=True)}
        return await super()._handle_processing_tools_state(agent_data)

    async def _call_tool(self, tool_call: object, *_: object) -> tuple[ToolResponse, None, dict[str, Any]]:
        return ToolResponse(text=self._replies[id(tool_call)]["content"]), None, {}


class _ToolStub:
    """As much of a tool as verl's parsers of calls look at."""

    def __init__(self, tool: dict[str, Any]) -> None:
        self.tool_schema = OpenAIFunctionToolSchema.model_validate(tool)
