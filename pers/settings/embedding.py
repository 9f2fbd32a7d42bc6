"""How code becomes vectors."""

from pers.settings.section import Section


class EmbeddingSettings(Section):
    pass
