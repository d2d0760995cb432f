"""The inner loops of belief propagation."""

from typing import NamedTuple

import numpy as np

from pytest_leakage.attacks.matching.belief.compiled import Doubles, Floats, Ints, kernel
from pytest_leakage.attacks.matching.belief.noise import Weights

import os

CANDIDATES = int(os.environ.get("K", 8))
FAINTEST_MESSAGE = float(os.environ.get("EPS", 0.01))
FAINTEST_VOTE = float(os.environ.get("EPSV", 0.05))
WIDEST_VOTE = int(os.environ.get("WV", 64))
KEEP_BELIEF = float(os.environ.get("KB", 0.02))
LARGEST_LOG = 600.0


class Arcs(NamedTuple):
    start_a: Ints
    head_a: Ints
    reverse_a: Ints
    start_b: Ints
    head_b: Ints


class Beliefs(NamedTuple):
    candidate: Ints
    evidence: Floats
    belief: Floats
    doubt: Floats
    cavity: Floats
    claim: Doubles
    demand: Doubles
    price: Floats
    news: Floats


class Findings(NamedTuple):
    candidate: Ints
    evidence: Floats
    cavity: Floats


class Scratch(NamedTuple):
    first: Ints
    heard: Ints
    strength: Floats
    following: Ints
    sender: Ints
    odds: Floats
    votes: Floats
    voted: Ints
    support: Floats
    backers: Ints
    ranking: Floats


@kernel
def examine(
    nodes: Ints,
    offsets: Ints,
    arcs: Arcs,
    weights: Weights,
    state: Beliefs,
    scratch: Scratch,
    found: Findings,
    prior: Ints,
    bonus: float,
) -> None:
    start_a, head_a, reverse_a, start_b, head_b = arcs
    survival, trust, rarity, degree_fit, level_a, level_b = weights
    candidate, _, belief, doubt, cavity, _, _, price, _ = state
    first, heard, strength, following, sender, odds, votes, voted, support, backers, ranking = scratch
    shortlist, evidence, new_cavity = found
    for row in range(len(nodes)):
        node = nodes[row]
        base = start_a[node]
        degree = start_a[node + 1] - base
        messages = 0
        places = 0
        for edge in range(degree):
            other = head_a[base + edge]
            back = reverse_a[base + edge]
            total = np.float32(1e-30)
            for c in range(CANDIDATES):
                total += belief[other, c] * cavity[back, c]
            whole = total + doubt[other]
            s = survival[base + edge]
            gain = s / (1 - s * total / whole)
            for c in range(CANDIDATES):
                x = belief[other, c] * cavity[back, c] / whole
                if x > FAINTEST_MESSAGE:
                    place = candidate[other, c]
                    if first[place] < 0:
                        heard[places] = place
                        places += 1
                        strength[place] = 0
                    following[messages] = first[place]
                    first[place] = messages
                    sender[messages] = edge
                    odds[messages] = gain * x
                    strength[place] += x * trust[base + edge] * np.sqrt(gain)
                    messages += 1
        count = 0
        for p in range(places):
            place = heard[p]
            low, high = start_b[place], start_b[place + 1]
            if high == low or (strength[place] < FAINTEST_VOTE and places > 4 * CANDIDATES):
                continue
            vote = np.sqrt(strength[place]) * np.log1p(strength[place] * rarity[(low + high) // 2])
            for arc in range(low, high):
                j = head_b[arc]
                voted[count] = j
                count += votes[j] == 0
                votes[j] += vote
        for c in range(CANDIDATES + 1):
            j = prior[node] if c == CANDIDATES else candidate[node, c]
            if j >= 0 and (c == CANDIDATES or belief[node, c] > KEEP_BELIEF):
                voted[count] = j
                count += votes[j] == 0
                votes[j] += 1e4 + price[j]
        for c in range(CANDIDATES):
            ranking[c] = -1e30
            shortlist[row, c] = -1
        level = level_a[node]
        for v in range(count):
            j = voted[v]
            score = votes[j] + degree_fit[level, level_b[j]] - price[j]
            votes[j] = 0
            c = CANDIDATES - 1
            if score > ranking[c]:
                while c > 0 and ranking[c - 1] < score:
                    ranking[c] = ranking[c - 1]
                    shortlist[row, c] = shortlist[row, c - 1]
                    c -= 1
                ranking[c] = score
                shortlist[row, c] = j
        out = offsets[row]
        for edge in range(degree):
            for c in range(CANDIDATES):
                new_cavity[out + edge, c] = 1
        for c in range(CANDIDATES):
            j = shortlist[row, c]
            if j < 0:
                evidence[row, c] = -1e30
                continue
            count = 0
            for arc in range(start_b[j], start_b[j + 1]):
                m = first[head_b[arc]]
                while m >= 0:
                    edge = sender[m]
                    backers[count] = edge
                    count += support[edge] == 0
                    support[edge] += odds[m] * rarity[arc]
                    m = following[m]
            score = degree_fit[level, level_b[j]]
            for v in range(count):
                edge = backers[v]
                term = trust[base + edge] * np.log(np.float32(1) + support[edge])
                support[edge] = 0
                new_cavity[out + edge, c] = np.exp(-term)
                score += term
            evidence[row, c] = score + (bonus if j == prior[node] else 0)
        for p in range(places):
            first[heard[p]] = -1


@kernel
def adopt(
    nodes: Ints,
    rows: Ints,
    offsets: Ints,
    arcs: Arcs,
    state: Beliefs,
    found: Findings,
    unmatched: float,
    work: Doubles,
    old: Ints,
) -> None:
    start_a, head_a, _, _, _ = arcs
    candidate, evidence, belief, doubt, cavity, claim, demand, price, news = state
    for index in range(len(nodes)):
        node, row = nodes[index], rows[index]
        for c in range(CANDIDATES):
            j = candidate[node, c]
            old[c] = j
            work[2, c] = belief[node, c]
            if j >= 0:
                if demand[j, 0] == claim[node, c]:
                    demand[j, 0] = 0
                else:
                    demand[j, 1] = max(demand[j, 1] - claim[node, c], 0.0)
        if row >= 0:
            news[node] = 0
            for c in range(CANDIDATES):
                if old[c] >= 0 and work[2, c] > 1e-3:
                    price[old[c]] = np.log(1 + demand[old[c], 0] + demand[old[c], 1])
                candidate[node, c] = found.candidate[row, c]
                evidence[node, c] = found.evidence[row, c]
            for edge in range(start_a[node + 1] - start_a[node]):
                for c in range(CANDIDATES):
                    cavity[start_a[node] + edge, c] = found.cavity[offsets[row] + edge, c]
        top = unmatched
        for c in range(CANDIDATES):
            top = max(top, evidence[node, c])
        shift = max(top - LARGEST_LOG, 0.0)
        rest = np.exp(max(unmatched - shift, -50.0))
        best = 0
        for c in range(CANDIDATES):
            j = candidate[node, c]
            work[0, c] = work[1, c] = 0
            if j >= 0:
                work[0, c] = np.exp(evidence[node, c] - shift)
                work[1, c] = work[0, c] / (1 + demand[j, 0] + demand[j, 1])
            if work[1, c] > work[1, best]:
                best = c
        others = rest
        for c in range(CANDIDATES):
            if c != best:
                others += work[1, c]
        total = others + work[1, best]
        change = abs(doubt[node] - rest / total)
        doubt[node] = rest / total
        for c in range(CANDIDATES):
            j = candidate[node, c]
            share = work[1, c] / total
            belief[node, c] = share if share > 1e-20 else 0
            if j < 0:
                continue
            before = 0.0
            for d in range(CANDIDATES):
                before += work[2, d] if old[d] == j else 0.0
            change += max(share - before, 0.0)
            bid = work[0, c] / (others if c == best else total - work[1, c])
            claim[node, c] = bid
            demand[j, 1] += min(bid, demand[j, 0])
            demand[j, 0] = max(bid, demand[j, 0])
            price[j] = np.log(1 + demand[j, 0] + demand[j, 1])
        if change > 0.01:
            news[node] += change
            for arc in range(start_a[node], start_a[node + 1]):
                news[head_a[arc]] += change
