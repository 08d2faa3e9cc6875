from itertools import permutations

import numpy as np
import pytest
import torch

from icdseq.seq2seq.inference.search import search
from icdseq.seq2seq.model.network import Network, NextCode, Shape

CODES = ["A000", "B99", "I10", "I219"]
TERMS, LONGEST = 12, 3


@pytest.fixture(params=range(4))
def step(request):
    """A tiny random network that likes long sequences."""
    torch.manual_seed(request.param)
    network = Network(Shape(width=8, encoder_layers=1, heads=2, feed_forward=8), 1, 1, CODES).requires_grad_(False)
    for tensor in [*network.parameters(), network.parts]:
        tensor.normal_(0, 0.5)
    network.decoder.gates.bias += 2
    decoder, states = NextCode(network, len(CODES)), torch.randn(TERMS, 3, 8)
    vectors = torch.cat([network.code_vectors(), torch.zeros(1, 8)])

    @torch.no_grad()
    def step(term, prefix):
        previous = vectors[np.column_stack([np.full(len(term), -1), prefix])]
        codes, probability, more = decoder(states[term], torch.ones(len(term), 3), previous, torch.zeros(len(term), 8))
        return codes.numpy(), probability.numpy(), more.sigmoid().numpy()

    return step


def probability_of(step, term, sequence):
    total = 1.0
    for position, code in enumerate(sequence):
        codes, probability, more = step(np.array([term]), np.array([sequence[:position]], np.int64))
        more = more[0] if position + 1 < LONGEST else 0
        total *= probability[0][codes[0] == code][0] * (more if position + 1 < len(sequence) else 1 - more)
    return total


def best(choices, term):
    return tuple(code for code in choices.codes[term, 0].tolist() if code >= 0)


def test_a_wide_beam_finds_what_exhaustive_search_finds(step):
    choices = search(step, TERMS, beam=50, longest=LONGEST)
    sequences = [each for length in range(1, LONGEST + 1) for each in permutations(range(len(CODES)), length)]
    for term in range(TERMS):
        scores = {sequence: probability_of(step, term, sequence) for sequence in sequences}
        assert best(choices, term) == max(scores, key=scores.get)
        assert choices.probability[term, 0] == pytest.approx(max(scores.values()), rel=1e-4)


def test_greedy_search_scores_truly_and_never_beats_the_beam(step):
    greedy, wide = search(step, TERMS, longest=LONGEST), search(step, TERMS, beam=50, longest=LONGEST)
    for term in range(TERMS):
        assert greedy.probability[term, 0] == pytest.approx(probability_of(step, term, best(greedy, term)), rel=1e-4)
    assert (greedy.probability[:, 0] <= wide.probability[:, 0] + 1e-6).all()
    assert (np.diff(greedy.probability) <= 0).all()


def test_the_beam_recovers_from_a_tempting_first_code():
    def step(term, prefix):
        after = {(): [0.6, 0.4, 0, 0], (0,): [0, 0, 0.5, 0.5], (1,): [0, 0, 1, 0]}
        probability = np.array([after[tuple(row)] for row in prefix.tolist()], float)
        return np.tile(np.arange(4), (len(term), 1)), probability, np.full(len(term), float(not prefix.shape[1]))

    assert best(search(step, 1, beam=1), 0) == (0, 2)
    assert best(search(step, 1, beam=2), 0) == (1, 2)
