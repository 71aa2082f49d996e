"""What the words of an account, a suite, a trend and a gate mean."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    """A word, the pattern that finds it in a line, and its meaning."""

    name: str
    pattern: str
    meaning: str


_AT_START = r"(?m)^\s*{} +([+-]|0\.0|none)"
"""The label of a line of the account, which its points follow."""

# fmt: off
TERMS = [
    Term("reporting", _AT_START.format("reporting"),
         "The part of the gap that is there because the rate that the harness reported is not "
         "the one that its trials give."),
    Term("cases", _AT_START.format("cases"),
         "The part of the gap that comes from cases which only one run has, or whose expected "
         "answer changed."),
    Term("counting", _AT_START.format("counting"),
         "The part of the gap that comes from failed calls, or from another rule for counting "
         "attempts."),
    Term("errors", _AT_START.format("errors"),
         "The part of the gap that comes from trials in which a call, a tool or the sandbox "
         "failed. They are inconclusive, whatever the harness counted."),
    Term("known fault", r"known fault",
         "A way in which harnesses, scorers and servers are known to break, found by its signs "
         "in these transcripts. The warning about it says what was seen."),
    Term("corrected", r"\bcorrected\b|as logged",
         "A person's verdict counts in place of the judge's. The account starts from the rates "
         "as logged, and this part of the gap goes away with the corrections."),
    Term("judge", _AT_START.format("judge"),
         "The part of the gap that comes from other verdicts on the same replies."),
    Term("undefined", r"(?i)\bundefined\b",
         "The gate can neither pass nor fail: the runs are not comparable, or inconclusive "
         "trials could decide it either way. It holds the release, with exit status 3."),
    Term("max_increase", r"max_increase",
         "The most that the failure rate may rise: 0.02 is 2 points."),
    Term("max_rate", r"max_rate", "The highest failure rate that passes: 0.05 is 5%."),
    Term("accept_judge", r"accept_judge",
         "How much proof the gate needs that one judge scored both runs. Hashes are the "
         "strongest, then a dated name, then a name."),
    Term("cut off", r"cut.off",
         "The reply reached the cap on tokens before it was finished. The trial is inconclusive, "
         "whatever the harness counted. A re-run with a higher cap settles it."),
    Term("blocked", r"\bblocked\b",
         "A provider's filter stopped the request or the reply, so the trial is inconclusive."),
    Term("marked", r"\bmarked\b|⚑",
         "Somebody marked the trial as inconclusive. ⚑ shows that it was inconclusive for "
         "another reason too."),
    Term("no verdict", r"no verdict",
         "The judge gave neither a pass nor a fail, so the trial is inconclusive."),
    Term("remaining", r"\bremaining\b",
         "The gap that is left on the trials that both runs measured alike. Only this part can "
         "come from the model."),
    Term("whole gap", r"whole gap",
         "The candidate's failure rate minus the baseline's. Any lines above it add up to it."),
    Term("in, out", r"\bin +(\d+ · )?out\b|\bout/cap\b|tokens out",
         "The tokens that the model was sent in one turn, and those that it wrote."),
    Term("reasoning", r"\bout +(think|reason)|· reasoning \d",
         "The part of the tokens out that the model spent before its visible reply."),
    Term("cap", r"\bcap\b", "The most tokens that the model was allowed to write in one turn."),
    Term("finish", r"\bfinish\b",
         "Why the turn ended, in the provider's word. “stop” is by itself, “tool” to call a "
         "tool, and “length” or “max_tokens” at the cap."),
    Term("chars", r"\bchars\b", "The length of the visible reply, in characters."),
    Term("attempt", r"\bcase +(try|att)|\battempt \d",
         "Which of the trials of its case this is, where a case was run several times."),
    Term("what differs", r"what differs",
         "Text of the candidate, or after “was” of the baseline. «» marks a fault or a change."),
    Term("◆", r"◆ The first",
         "Where the two transcripts part, with the first word underlined. Reasoning counts "
         "only where nothing else differs."),
    Term("⋯", r"⋯ \d", "Text that is folded away. Press z to see it."),
    Term("reply:", r"· reply: ",
         "The label of the last reply: an answer, a refusal, blocked, empty or unsure. It does "
         "not decide the verdict."),
    Term("kappa", r"\bkappa\b",
         "How far two sets of verdicts agree beyond chance: 1 is always, and 0 is no better."),
    Term("hashes", r"_hash\b|\bscaffold\b",
         "Fingerprints of a judge's weights, its sampling settings (decoding) and its prompt "
         "(scaffold). A judge is the same only if all three are."),
    Term("+ and -", r"(?<![\w-])[+-]\d+\.\d",
         "Percentage points of failure rate. Plus is worse, and minus is better."),
    Term("bar", r"\d +[█▉▊▋▌▍▎▏]",
         "The same points as a length. The full width of the column is always 100 points."),
    Term("noise", r"\bnoise\b",
         "How far a rate moves by chance. A gap that cannot be told from noise may still be "
         "real: the runs are too small to show it."),
    Term("chance", r"(could be|maybe) chance",
         "With so few trials, or among so many rows, luck alone can give a gap of this size. "
         "It may still be real: more trials would show it."),
    Term("p", r"\bp [=<] ",
         "How often chance alone would give a gap this large. Below 0.05 is more than noise."),
    Term("interval", r"\binterval\b|[+-]\d+ to [+-]\d+(?![\d.])",
         "Where the true remaining gap probably lies, with 95% confidence."),
    Term("model changed", r"model changed|way it is served",
         "The name is the same and the replies are not. The weights may have changed, or a "
         "server, filter or proxy in front of them."),
    Term("not known", r"not known|do not show",
         "The gap is more than noise, but the logs cannot tell the model from the judge or the "
         "harness."),
    Term("no change", r"\bno change\b", "Both runs have the same failure rate."),
    Term("suspect", r"\bsuspect",
         "The trial shows signs of a known fault, so its verdict may be wrong."),
    Term("inconclusive", r"inconclusive|(?<!\S)\? ",
         "Neither a pass nor a fail, and shown as ?. The trial was cut off, blocked, in error, "
         "marked, or got no verdict."),
    Term("step", r"\bstep\b", "The failure rate moved at this run, and stayed at its new level."),
    Term("odd run", r"odd run", "One run stood out, and the next was back in the usual range."),
    Term("too early", r"too early", "The latest run stands out. The next will show if it lasts."),
    Term(
        "drift",
        r"\bdrift",
        "How far a failure rate wanders between runs with nothing changed. Its usual size is a "
        "standard deviation.",
    ),
    Term("flip", r"\bflip", "A case went from a pass to a failure, or back."),
    Term("policy", r"\b[Pp]olicy\b|\blimits?\b",
         "The gate's limits, and what it accepts as comparable."),
    Term("re-judge", r"[Rr]e-judg|one judge score",
         "Have a judge score the stored replies again. The model is not called."),
    Term("re-run", r"[Rr]e-run", "Get new replies from the model, as a new run."),
    Term("repeat", r"\b[Rr]epeat",
         "Another run with nothing changed, which shows how far the rate moves on its own."),
    Term("failure rate", r"failure rate|[Ff]ailures|\d%",
         "The share of bad outcomes, whichever way the score points. Lower is better."),
    Term("scorer", r"\bscorer\b",
         "What gives the verdicts, and so the same as the judge: a model, or plain code."),
    Term("score", r"\bscore\b", "The one of the log's scores that decides pass or fail here."),
    Term("pair", r"\bpairs?\b", "The same trial in the baseline and in the candidate."),
    Term("trial", r"\btrials?\b", "One attempt at a test case. ✓ is a pass, and ✗ a failure."),
    Term("turn", r"\bturns?\b", "One reply of the model. An agent's trial has many."),
    Term("→", r"(pass|fail|none|recorded) →", "What the harness recorded, then what is known now."),
]
# fmt: on


def terms_in(text: str) -> list[Term]:
    """The terms that a text uses, the most particular first."""
    return [term for term in TERMS if re.search(term.pattern, text)]
