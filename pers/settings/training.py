"""How models are built, trained and judged."""

from pers.settings.section import Section


class ModelSettings(Section):
    pass


class TrainingSettings(Section):
    pass


class SplitSettings(Section):
    pass


class PublishSettings(Section):
    pass
