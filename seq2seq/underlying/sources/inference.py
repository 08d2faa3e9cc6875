"""Cases in, selections out, each with the sources and findings that weighed most."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from icdseq.corpora.arrays import Array, find
from icdseq.corpora.doubts import Doubt, ReviewReason
from icdseq.corpora.plausibility import objection
from icdseq.corpora.records import AlternativeCause, Cases, Selection
from icdseq.seq2seq.underlying.sources.features import Encoded
from icdseq.seq2seq.underlying.sources.model import SourceModel, Verdict

_ALTERNATIVES = 4
_SOURCES_NAMED, _FINDINGS_NAMED = 3, 3
_LEAST_SHARE = 0.1  # of the weightiest finding


def select(model: SourceModel, cases: Cases, encoded: Encoded, threshold: float) -> list[Selection]:
    found = model.judge(encoded)
    ranks = np.argsort(-found.probabilities, 1)[:, : _ALTERNATIVES + 1]
    shares, confidences = np.take_along_axis(found.probabilities, ranks, 1), model.confidence(found)
    # The alternatives share what the confidence leaves, and none passes it.
    shares = np.minimum(
        shares * ((1 - confidences) / np.maximum(1 - shares[:, 0], 1e-9))[:, None], confidences[:, None]
    )
    reasons, selections = _reasons(model, encoded, found, ranks[:, 0]), []
    for case, (certificate, reason) in enumerate(zip(cases.certificates, reasons, strict=True)):
        cause, *others = (model.causes[each] for each in ranks[case])
        confidence, impossible = float(confidences[case]), objection(cause, certificate.sex, certificate.age)
        doubts = [*encoded.doubts[case], *([impossible] if impossible else [])]
        if confidence < threshold or not encoded.present[case].any():
            doubts.append(Doubt(ReviewReason.LOW_CONFIDENCE))
        alternatives = tuple(map(AlternativeCause, others, shares[case, 1:].tolist(), strict=True))
        selections.append(Selection(cause, confidence, f"{cause}: {reason}", alternatives, "", tuple(doubts)))
    return selections


def _reasons(model: SourceModel, encoded: Encoded, found: Verdict, chosen: Array) -> Iterator[str]:
    entries, weights = encoded.entries, _feature_weights(model, encoded, found, chosen)
    bounds = np.searchsorted(entries.case, np.arange(len(chosen) + 1)).tolist()
    for case, own in enumerate(map(slice, bounds, bounds[1:], strict=False)):
        # A word's two features, or a number's several, count as one finding.
        findings, places = np.unique(entries.label[own] * len(model.sources) + entries.source[own], return_inverse=True)
        sums = np.bincount(places, weights[own])
        order = np.argsort(-sums, kind="stable")
        named: dict[int, list[str]] = defaultdict(list)
        for place in order[sums[order] > _LEAST_SHARE * sums.max(initial=0)].tolist():
            label, source = divmod(int(findings[place]), len(model.sources))
            named[source] += filter(None, [encoded.labels[label]])
        totals = np.bincount(entries.source[own], weights[own], len(model.sources))
        parts = [
            f"{model.sources[source].name} ({', '.join(named[source][:_FINDINGS_NAMED]) or 'nothing unusual'})"
            for source in sorted(named, key=lambda source: -totals[source])[:_SOURCES_NAMED]
        ]
        missing = [
            each.name for each, is_there in zip(model.sources, encoded.present[case], strict=True) if not is_there
        ]
        basis = f"from {', '.join(parts)}" if parts else "no finding speaks for it, but it is common"
        yield basis + (f"; missing: {', '.join(missing)}" if missing else "")


def _feature_weights(model: SourceModel, encoded: Encoded, found: Verdict, chosen: Array) -> Array:
    """For each entry, its value times the slope along it of the chosen cause's lead over a cause drawn by the prior."""
    entries, weights = encoded.entries, np.zeros(len(encoded.entries.case))
    lead = np.eye(len(model.causes))[chosen] - np.exp(model.expert.prior)
    leads = model.expert.weights(found.present) * lead[:, None]
    leads -= leads.sum(2, keepdims=True) * np.exp(found.opinions)  # through each network's softmax
    for at, (network, hidden) in enumerate(zip(model.networks, found.hidden, strict=True)):
        slopes = ((leads[:, at] @ network.output.T) * (hidden > network.floor)).astype(np.float32)
        rows = find(network.keys, entries.key)
        known = np.flatnonzero(rows >= 0)
        for case, own in enumerate(np.split(known, np.searchsorted(entries.case[known], np.arange(1, len(chosen))))):
            weights[own] += network.vectors[rows[own]] @ slopes[case] * entries.value[own]
    return weights
