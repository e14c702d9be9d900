"""The rewrite of each term: known already, or asked for once."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from linker.errors import LinkerError, ModelError
from linker.linking.documents import Text
from linker.linking.rewriting.file import (
    Key,
    add_rewrites,
    key_in_sentence,
    key_of,
    read_rewrites,
    sentences_file,
)
from linker.linking.rewriting.model import Answers, LanguageModel, Question
from linker.system.progress import progress
from linker.terminology.umls import GROUP_TITLES
from linker.text.spans import parse_spans
from linker.types import Mention

log = logging.getLogger(__name__)

_TERMS_IN_A_BATCH = 20
_BATCHES_AT_ONCE = 4
_LONGEST_QUESTION = 300
_LONGEST_SENTENCE = 1000
_ANY_GROUP = (None, *dict.fromkeys(("DISO", "CHEM", "ANATOMY", *GROUP_TITLES)))
_REST_SECONDS = 30
"""How long a service leaves a failed endpoint alone."""


class Rewriter:
    """Threads may share it. If it `is_optional`, a model that is down is no error."""

    def __init__(
        self, path: Path | None, model: LanguageModel | None, with_sentence: bool, is_optional: bool
    ) -> None:
        self._model = model
        self._with_sentence, self._is_optional = with_sentence, is_optional
        if path and model:
            add_rewrites(path, {})  # Fail now if the file cannot be written.
        self._known = read_rewrites(path) if path else {}
        # What the model says of a term in one sentence is kept apart, so that it serves no other.
        self._answers_path = sentences_file(path) if path and with_sentence else path
        if self._answers_path and self._answers_path != path and self._answers_path.exists():
            self._known |= read_rewrites(self._answers_path)
        self._failed: dict[Key, float] = {}
        self._has_answered = False
        self._rests_until = 0.0
        self._asking = threading.Lock()

    def rewrites(self, mentions: Sequence[Mention]) -> list[str]:
        """Empty where there is none. Each mention's type must be a group's own name."""
        questions = [
            Question(m.text, m.type, _sentence(m) if self._with_sentence else None)
            for m in mentions
        ]
        if self._model and any(self._find(question) is None for question in questions):
            with self._asking:
                self._ask(self._model, self._unanswered(questions))
        return [self._find(question) or "" for question in questions]

    def _find(self, question: Question) -> str | None:
        """A row without a type serves every type, and a mention without one takes any row."""
        texts = dict.fromkeys((key_of(question.text, None)[0], self._key(question)[0]))
        groups = (question.type, None) if question.type else _ANY_GROUP
        terms = (self._known.get((text, group)) for text in texts for group in groups)
        return next((term for term in terms if term is not None), None)

    def _key(self, question: Question) -> Key:
        text, group, sentence = question
        return (
            key_in_sentence(text, group, sentence or "")
            if self._with_sentence
            else key_of(text, group)
        )

    def _unanswered(self, questions: Sequence[Question]) -> list[Question]:
        new, now = dict[Key, Question](), time.monotonic()
        for question in questions if now > self._rests_until else ():
            key, is_short = self._key(question), len(question.text) <= _LONGEST_QUESTION
            if is_short and self._find(question) is None and self._failed.get(key, 0) < now:
                new.setdefault(key, question)
        return list(new.values())

    def _ask(self, model: LanguageModel, questions: Sequence[Question]) -> None:
        """Keep each answer as it comes, even one that arrives after another request has failed."""
        starts, failure = range(0, len(questions), _TERMS_IN_A_BATCH), None
        answered = tokens = 0
        threads = ThreadPoolExecutor(_BATCHES_AT_ONCE)
        batches = (questions[start : start + _TERMS_IN_A_BATCH] for start in starts)
        coming = [threads.submit(model.ask, batch) for batch in batches]
        try:
            with progress("asking the language model", "terms", len(questions)) as bar:
                for done in as_completed(coming):
                    try:
                        terms, used, _ = Answers({}, 0) if done.cancelled() else done.result()
                    except LinkerError as error:
                        failure = error
                        for other in coming:
                            other.cancel()
                        continue
                    self._keep({self._key(q): term for q, term in terms.items()})
                    answered, tokens = answered + len(terms), tokens + used
                    bar.update(len(terms))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        self._has_answered |= bool(answered)
        if questions and not (failure or self._has_answered):
            failure = ModelError(
                "the language model gave no usable answer; check --llm-model, raise --llm-timeout, "
                "or choose a model that answers in JSON without long thinking"
            )
        if failure and not self._is_optional:
            raise failure
        if failure:
            log.warning("answering without rewrites: %s", failure)
            self._rests_until = time.monotonic() + _REST_SECONDS
        elif questions:
            self._note_failures(questions)
            log.log(
                logging.DEBUG if self._is_optional and answered == len(questions) else logging.INFO,
                "asked the language model about %d terms, for %d tokens; %d got no usable answer",
                len(questions),
                tokens,
                len(questions) - answered,
            )

    def _note_failures(self, questions: Sequence[Question]) -> None:
        """A command does not ask about a term twice. A service tries again after a while."""
        until = time.monotonic() + _REST_SECONDS if self._is_optional else float("inf")
        self._failed |= {key: until for key in map(self._key, questions) if key not in self._known}

    def _keep(self, rewrites: dict[Key, str]) -> None:
        if self._answers_path and rewrites:
            add_rewrites(self._answers_path, rewrites)
        self._known |= rewrites


def _sentence(mention: Mention) -> str | None:
    context = mention.context or ""
    offset = parse_spans(mention.spans)[0][0] if mention.spans else context.find(mention.text)
    start = max(offset - _LONGEST_SENTENCE // 2, 0)
    near = context[start : start + _LONGEST_SENTENCE]
    holding = (s for s in Text(near).sentences if s.start <= offset - start < s.end)
    return next((near[sentence.start : sentence.end] for sentence in holding), None)
