from contextlib import closing
from dataclasses import replace
from math import inf
from time import monotonic

import numpy as np
import pytest

from joinwise.advisor import Origin
from joinwise.advisor.learned import Learned
from joinwise.advisor.parametric_plans import AFRESH, FIRST_PLAN, NATIVE, KeptPlan, ParametricPlans, point_of
from joinwise.core.dependencies import Dependencies
from joinwise.core.plan import ParameterizedPlan, Plan, Script
from joinwise.engines import open_engine
from joinwise.measure.runner import Runner
from joinwise.sql.text.template import template_of
from joinwise.store import Store
from joinwise.training import parametric_tuning
from joinwise.training.collector import Collector
from joinwise.tuning.tuner import Tuner

EXPLODING = "SELECT count(*) FROM loan l, review r, book b WHERE l.book_id = b.id AND r.book_id = b.id AND b.id < {}"


@pytest.fixture
def graph(engine, policy):
    return Learned(engine, policy).approximate(template_of(EXPLODING.format(1)))


def plans_over(graph, losses, fixed=()):
    order = tuple(step.relation for step in graph.steps(("1",)))
    points = np.array([point_of(graph, (bound,), order) for bound in losses])
    plans = (KeptPlan(ParameterizedPlan(Script(("SELECT ", 0)), {}), fixed),)
    return ParametricPlans(Dependencies(), {}, plans, np.array([*losses.values()], float), order, points)


def test_the_choice_that_won_on_the_most_similar_constants_is_chosen(graph):
    parametric = ParametricPlans.from_json(
        plans_over(graph, {"1": [0, 2, 1], "10": [1, 0, 1], "100": [3, 1, 0]}).as_json()
    )
    assert [parametric.choose(graph, (bound,)) for bound in ("0", "12", "3000")] == [NATIVE, AFRESH, FIRST_PLAN]


def test_a_plan_is_not_chosen_for_constants_that_it_is_not_right_for(graph):
    parametric = plans_over(graph, {"50": [3, 1, 0], "100": [3, 1, 0]}, fixed=((0, "100"),))
    assert [parametric.choose(graph, (bound,)) for bound in ("100", "99")] == [FIRST_PLAN, AFRESH]


def test_one_choice_for_all_constants_is_recalled_without_an_approximate_graph(engine, policy):
    template, parametric = (
        template_of(EXPLODING.format(1)),
        ParametricPlans(Dependencies(), {}, (), np.array([[0.0, 1.0]])),
    )
    model = Learned(engine, replace(policy, parametric_plans={template.key: parametric}))
    del model.approximate
    assert model.recall(template, template.values()).source is Origin.NATIVE


@pytest.fixture
def tuned(postgres_library, untrained, analyse, tmp_path, monkeypatch):
    monkeypatch.setattr(parametric_tuning, "_RACED_PLANS", 2)
    with closing(open_engine(postgres_library)) as engine:
        runner, store = Runner(engine, monotonic() + 600), Store(tmp_path)
        # A model that is not trusted plans nothing afresh, which leaves the stored plans and the native one.
        policy = replace(untrained(engine), is_trusted=False)

        def model_after(*bounds):
            own = analyse(engine, EXPLODING.format(bounds[0]))
            tuning = parametric_tuning.ParametricTuning(
                Collector(runner, store, inf), Tuner(runner, store), Learned(engine, policy), [own]
            )
            tuning.run([(str(bound),) for bound in bounds[1:]])
            parametric = tuning.result()
            return Learned(
                engine, replace(policy, parametric_plans={own.template.key: parametric} if parametric else {})
            )

        yield model_after


def test_a_parametric_plan_serves_new_constants_with_the_same_rows(tuned, rows_of):
    model, template = tuned(100, 60, 80, 300), template_of(EXPLODING.format(90))
    advice = model.recall(template, template.values())
    assert advice.source is Origin.MODEL
    assert rows_of(model.engine, advice.plan) == rows_of(model.engine, Plan(EXPLODING.format(90)))


def test_two_sets_of_constants_do_not_speak_for_others(tuned):
    assert not tuned(100, 60).policy.parametric_plans
