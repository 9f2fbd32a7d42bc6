"""Reads a window of events into the paper's three states. Shapes are (B, L, width)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pers.models.base import Blueprint, ExerciseTable
from pers.models.layers import CodeProjection, Dropout, previous, some_windows
from pers.models.log import ABSENT, BUCKETS, Windows, log_bucket
from pers.models.plus.evidence import PROFILE, Evidence

_SIGNALS = 12
_STYLE_WIDTH = 16
_WINDOWS_WITHOUT_EXERCISES = 0.2
# A caller's history may lack times and measures, so training hides them now and then.
_WINDOWS_WITHOUT_MEASURES = 0.03


class Reader(nn.Module):
    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        settings = blueprint.settings
        width = settings.hidden_width
        # Rows start at zero and are often hidden, so zero comes to mean "nothing is known".
        self.exercise = ExerciseTable(blueprint, settings.embedding_width, scale=0)
        self.code = CodeProjection(blueprint) if blueprint.encoder_width else None
        self.signals = nn.EmbeddingBag(_SIGNALS * BUCKETS, width, mode="sum")
        nn.init.normal_(self.signals.weight, std=0.1)
        self.about_exercise = nn.Linear(settings.embedding_width + PROFILE, width)
        if self.code:
            self.about_code = nn.Linear(settings.code_width + 1, width, bias=False)
            nn.init.zeros_(self.about_code.weight)
        self.dropout = Dropout(settings.dropout)
        # Unlike a GRU, an LSTM has a fused kernel on CPUs too.
        self.ability = nn.LSTM(width, width, settings.layers, batch_first=True)
        self.style = nn.Linear(width, 4 * _STYLE_WIDTH)
        self.about_retries = nn.Linear(2, _STYLE_WIDTH)
        self.about_steps = nn.Linear(2, _STYLE_WIDTH)
        self.mix_styles = nn.Linear(2 * _STYLE_WIDTH, width)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, windows: Windows, evidence: Evidence, views: Tensor, cold: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """The summary at each position, and the states that it is made of."""
        event = self.dropout(self._event(windows, evidence, views, cold))
        processing, understanding = self._styles(windows, event)
        ability, _ = self.ability(event)
        styles = self.mix_styles(torch.cat([processing, understanding], dim=2))
        states = {"ability": ability, "processing": processing, "understanding": understanding}
        return self.dropout(self.norm(event + ability + styles)), states

    def _event(self, windows: Windows, evidence: Evidence, views: Tensor, cold: Tensor) -> Tensor:
        hidden = some_windows(self, windows, _WINDOWS_WITHOUT_EXERCISES) | cold[:, None]
        exercise = self.exercise(windows.exercise) * ~hidden[..., None]
        profile = F.embedding(views[:, None] + windows.exercise, evidence.tables.profile)
        measured = ~some_windows(self, windows, _WINDOWS_WITHOUT_MEASURES)
        signals = [
            *_attempt_signals(windows, evidence),
            *(signal * measured for signal in _measure_signals(windows, evidence, cold)),
        ]
        rows = torch.stack(signals, dim=2) + BUCKETS * torch.arange(_SIGNALS, device=cold.device)
        known = self.about_exercise(torch.cat([exercise, profile], dim=2))
        event: Tensor = known + self.signals(rows.flatten(0, 1)).view_as(known).to(known.dtype)
        if self.code:
            code = self.code(windows)
            edit = 1 - F.cosine_similarity(code, previous(code), dim=2)
            event = event + self.about_code(torch.cat([code, edit[..., None]], dim=2))
        return event

    def _styles(self, windows: Windows, event: Tensor) -> tuple[Tensor, Tensor]:
        """Gated steps as in equations 12 to 15, averaged over the window so far.

        Processing style gathers how work on one exercise goes, and understanding style how the
        learner moves between exercises. Each also gets its plain signal, so it keeps that meaning.
        """
        projected = self.style(event)
        change = projected - previous(projected)
        gates, edit, _ = change.split([2 * _STYLE_WIDTH, _STYLE_WIDTH, _STYLE_WIDTH], dim=2)
        steps = gates.tanh() * torch.cat([edit, projected[..., -_STYLE_WIDTH:]], dim=2)
        on_one, between = steps.chunk(2, dim=2)
        attempt = windows.log.visits.attempt[windows.events, None].float()
        distance = windows.exercise.diff(dim=1, prepend=windows.exercise[:, :1]).abs()[..., None]
        moved = (distance > 0).float()
        retrying = self.about_retries(torch.cat([(attempt > 1).float(), attempt.log()], dim=2))
        stepping = self.about_steps(torch.cat([(distance == 1).float(), distance.log1p()], dim=2))
        processing = (on_one + retrying).cumsum(1) / torch.ones_like(moved).cumsum(1)
        understanding = (moved * (between + stepping)).cumsum(1) / moved.cumsum(1).clamp(min=1)
        return processing, understanding


def _attempt_signals(windows: Windows, evidence: Evidence) -> list[Tensor]:
    """The verdict, the attempt, and the step through the catalogue; each below BUCKETS."""
    log, events, exercise = windows.log, windows.events, windows.exercise
    position = events - log.first_event(events[:, :1])
    left = log.exercise[events - (position > 0).long()].long()
    step = exercise - left
    far = 18 + 7 * (step > 0) + (log_bucket(step.abs()) // 2 - 2).clamp(0, 6)
    groups = (evidence.group[exercise] - evidence.group[left]).clamp(-3, 3) + 3
    solved_before = log.visits.solved_at[events] < events
    return [
        log.verdict[events].long(),
        log.visits.attempt[events].long().clamp(max=15) + 16 * solved_before,
        log_bucket(position),
        torch.where(step.abs() <= 8, step + 8, far),
        groups + 7 * (evidence.ending[exercise] == evidence.ending[left]),
        evidence.ending[exercise] % BUCKETS,
    ]


def _measure_signals(windows: Windows, evidence: Evidence, cold: Tensor) -> list[Tensor]:
    """What a log may lack; 0 stands for absent. An exercise's age tells a contest from practice."""
    log, events = windows.log, windows.events
    opening = events == log.first_event(events[:, :1])
    gap = log.seconds_between(events - (~opening).long(), events)
    seconds, first_seen = log.seconds[events], evidence.first_seen[windows.exercise]
    age = (seconds - first_seen).clamp(min=0)
    aged = (seconds != ABSENT) & (first_seen != ABSENT) & ~cold[:, None]
    return [
        log.cpu_time[events].long(),
        log.memory[events].long(),
        log_bucket(gap) * ~opening,
        log_bucket(age) * aged,
        (age // 900 + 1).clamp(max=BUCKETS - 1) * aged,
        (seconds // 3600 % 24 + 1) * (seconds != ABSENT),
    ]
