"""The short texts that a question is embedded and searched as."""

from collections.abc import Sequence


class Windows(list[str]):
    """The task's sentences, then what stands for pasted output, then boilerplate. The first two are what is asked."""

    def __init__(self, task: Sequence[str], output: Sequence[str] = (), boilerplate: Sequence[str] = ()) -> None:
        super().__init__((*task, *output, *boilerplate))
        self.task, self.output, self.boilerplate = task, output, boilerplate

    @property
    def asked(self) -> int:
        return len(self.task) + len(self.output)
