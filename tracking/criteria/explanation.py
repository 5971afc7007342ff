"""The record of how a score was reached."""

from dataclasses import dataclass, field

from tracking.criteria.history import Scan

# A question, its answer and the numbers behind it.
Step = tuple[str, bool, str]


@dataclass(slots=True, kw_only=True)
class Explanation:
    rules: str
    # The numbers compared, then the branch taken, then whatever qualifies it.
    sentences: list[str] = field(default_factory=list)
    path: list[Step] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def ask(self, question: str, answer: bool, detail: str = "") -> bool:
        self.path.append((question, answer, detail))
        return answer

    def lacks(self, fact: str) -> None:
        if fact and fact not in self.missing:
            self.missing.append(fact)

    def note_models(self, scan: Scan, earlier: Scan) -> None:
        if scan.model != earlier.model:
            sentence = (
                f"The volumes of {earlier.date} came from {earlier.model} and these from {scan.model}, "
                "which alone can make them differ."
            )
            if sentence not in self.sentences:
                self.sentences.append(sentence)

    @property
    def reason(self) -> str:
        provisional = f" Provisional, for lack of {'; '.join(self.missing)}." if self.missing else ""
        return f"{' '.join(self.sentences)}{provisional} [{self.rules}]"


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def not_scored(scan: Scan) -> str:
    if scan.failed:
        return "Not scored: the scan failed quality control."
    return "Not scored: neither the enhancing nor the FLAIR volume is known."
