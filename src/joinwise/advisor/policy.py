"""All that `train` leaves in a store, and the files that hold it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from joinwise.advisor.benefit_model import BenefitModel, Signs
from joinwise.advisor.cost_threshold import CostThreshold, Work
from joinwise.advisor.parametric_plans import ParametricPlans
from joinwise.cost.physical import Coefficients
from joinwise.estimators.sketches import Synopsis
from joinwise.model.model import Model as Agent
from joinwise.model.storage import load_model, save_model
from joinwise.model.synopsis import load_synopsis
from joinwise.model.tensors import read_tensors, write_tensors
from joinwise.store.models import ModelFiles


class Sizes(StrEnum):
    SKETCHED = "sketched"
    LEARNED = "learned"  # the state representation, which corrects the sketched sizes
    ENGINE = "engine"  # its estimate of each relation, joined as if keys were uniform


class Chooser(StrEnum):
    SEARCH = "search"
    AGENT = "agent"


@dataclass(frozen=True)
class Policy:
    dialect: str
    synopsis: Synopsis
    coefficients: Coefficients
    forecast: BenefitModel = field(default_factory=BenefitModel)
    agent: Agent | None = None
    sizes: Sizes = Sizes.SKETCHED
    chooser: Chooser = Chooser.SEARCH
    is_trusted: bool = True  # its plans beat the engine's on the workload, and did not lose on held-out templates
    glance: CostThreshold = field(default_factory=CostThreshold)
    routines: Mapping[str, ParametricPlans] = field(default_factory=dict)  # by template

    def save(self, files: ModelFiles) -> None:
        """The synopsis is saved apart, as soon as it is read."""
        if self.agent:
            save_model(self.agent, files.agent)
        self.save_without_agent(files)

    def save_without_agent(self, files: ModelFiles) -> None:
        """For a policy whose agent is in the store already."""
        description = {
            "dialect": self.dialect,
            "prices": self.coefficients._asdict(),
            "forecast": [self.forecast.native, self.forecast.ours, self.forecast.doubt],
            "glance": self.glance,
            "has_agent": self.agent is not None,
            "sizes": self.sizes,
            "chooser": self.chooser,
            "is_trusted": self.is_trusted,
            "routines": {template: routine.as_json() for template, routine in self.routines.items()},
        }
        write_tensors(files.policy, description, {})

    @classmethod
    def load(cls, files: ModelFiles, synopsis: Synopsis | None = None) -> "Policy":
        fields, _ = read_tensors(files.policy)
        native, ours, doubt = fields["forecast"]
        seconds, planning = fields["glance"]
        return cls(
            fields["dialect"],
            load_synopsis(files.synopsis) if synopsis is None else synopsis,
            Coefficients(**fields["prices"]),
            BenefitModel(Signs(*native), Signs(*ours), doubt),
            load_model(files.agent) if fields["has_agent"] else None,
            Sizes(fields["sizes"]),
            Chooser(fields["chooser"]),
            fields["is_trusted"],
            CostThreshold(Work(*seconds), planning),
            {template: ParametricPlans.from_json(routine) for template, routine in fields["routines"].items()},
        )
