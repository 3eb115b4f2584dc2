"""Surveys with retests, simulated, and their likelihood by listing everyone who could be infected."""

import itertools

import numpy as np

IDS = {"test_id": "test", "individual_id": "who"}


def dorfman(run, members):
    if run(members):
        for member in members:
            run([member])


def halving(run, members):
    if run(members) and len(members) > 1:
        halving(run, members[: len(members) // 2])
        halving(run, members[len(members) // 2 :])


def array_of(rows, master=False):
    """Wells are retested where a positive row meets a positive column. A well of -1 is empty."""

    def protocol(run, members):
        plate = np.reshape(members, (rows, -1))
        if master and not run(plate[plate >= 0]):
            return
        in_row, in_column = ([run(line[line >= 0]) for line in lines] for lines in (plate, plate.T))
        for member in plate[np.outer(in_row, in_column) & (plate >= 0)]:
            run([member])

    return protocol


def pools_only(run, members):
    run(members)


def simulated(protocol, groups, infected, random, sensitivity=1.0, specificity=1.0):
    """Each test's members, and its result. `groups` has a row of individuals for each run of the protocol."""
    tests, results = [], []

    def run(members):
        tests.append([int(member) for member in members])
        results.append(bool(random.random() < (sensitivity if infected[members].any() else 1 - specificity)))
        return results[-1]

    for members in groups:
        protocol(run, members)
    return tests, results


def long_table(tests, results, **of_individuals):
    """A row for each test and member."""
    test = np.repeat(np.arange(len(tests)), list(map(len, tests)))
    who = np.concatenate(tests)
    table = {"test": test, "who": who, "result": np.array(results, dtype=int)[test]}
    return table | {name: np.asarray(values)[who] for name, values in of_individuals.items()}


def enumerated(tests, results, sensitivity, specificity, retained=lambda dilution: 1.0):
    """Every state of the individuals, as a row, and the chance of the results in each."""
    count = max(map(max, tests)) + 1
    states = np.array(list(itertools.product((0, 1), repeat=count)))
    chance = np.ones(len(states))
    accuracy = (np.broadcast_to(each, len(tests)) for each in (sensitivity, specificity))
    for members, result, se, sp in zip(tests, results, *accuracy, strict=True):
        infected = states[:, members].sum(axis=1)
        positive = np.where(infected, se * retained(len(members) / np.maximum(infected, 1)), 1 - sp)
        chance *= positive if result else 1 - positive
    return states, chance


def joint_chances(states, chance, p):
    """Of each state and the results. The last axis of p runs over the individuals, or has one entry for all."""
    return chance * np.where(states, p[..., None, :], 1 - p[..., None, :]).prod(axis=-1)
