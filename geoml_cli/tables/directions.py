"""How the field's usual inputs move its usual outcomes, and whether a table agrees."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoml_cli.tables import vocabulary
from geoml_cli.tables.table import Table
from geoml_cli.tables.units import split_header

SIGNS = {"increasing": 1, "decreasing": -1}
WORDS = {sign: word for word, sign in SIGNS.items()}
# In standard errors. Chance gives this for about one column in 700.
_CLEAR_SLOPE = 3.0

_SAFETY_FACTOR = r"\b(fo?s|sf|factor of safety|safety factor)\b|安全系数|稳定性?系数"
_STRENGTH = (
    r"((σ|sigma) ?ci?|ucs|(uniaxial |unconfined )?compressive strength|(岩石)?(单轴)?抗压强度)"
    r"( ?(σ ?c|ucs))?"
)
_WALL_STRESS = (
    r"((σ|sigma) ?(θ|theta)|mts|(max(imum)? )?tangential stress|(围岩)?(最大)?切向应力)( ?σ ?θ)?"
)
_SPAN = r"(.* )?span|hr|hydraulic radius|shape factor|.*跨度|水力半径( ?hr)?"
_STABILITY_NUMBER = r"n|n prime|(modified |mathews )?stability number( n)?|(修正)?稳定性?系?数 ?n?"
_ROCK_MASS = (
    r"m?rmr ?(76|89)?|rock mass rating|gsi|rqd|bq|q( (value|prime|index|system))?|q值|岩体质量.*"
)
_CHARGE = (
    r"q|w|[qw] ?(max|d)|mic|mcpd|mc|cpd|(max(imum)? )?(instantaneous )?(charge|explosives?)"
    r"( (weight|mass))?( (per )?delay)?|total (charge|explosives?)|.*药量 ?q?"
)
_DISTANCE = r"r|sd|(?!.*\b(hole|row)s?\b)(.* )?dist(ance)?( .*)?|.*(距离|爆心距|测距) ?r?"
_SCALED = r"^sd$|scaled|比例"
_GROUND_VIBRATION = r"\b(ppv|pvs)\b|particle velocity|vibration|振速|[振震]动速度"
_SHAKING = r"a ?max|pga|mw?|(earthquake )?magnitude|震级|.*加速度|地震烈度"
_WATER_TABLE = r"gw[dt]|(ground ?)?water (table )?depth|地下水位?埋深"
_POWDER_FACTOR = r"pf( kg m3)?|powder factor|specific charge|(炸药)?单耗"
_CHARGE_PER_DELAY = r"[qw] ?(max|d)|mic|mcpd|cpd|.*(delay|instantaneous).*|.*(段|单响|齐发).*"
_BLAST_SIZE = (
    rf"{_POWDER_FACTOR}|(total )?explosives?( (weight|mass))?|total (charge|drill).*"
    r"|(blast )?volume"
    r"|((number|no) of )?holes?|(av )?cph|charge per hole|总装?药量|单孔装?药量|炮?孔数|爆破方量"
)


@dataclass(frozen=True)
class _Hazard:
    """A kind of outcome. Each field is a pattern for the words of a header."""

    # Part of the header or of a grade, for a target of grades.
    graded: str
    # The inputs with which the hazard rises and falls.
    rises: str
    falls: str
    # Part of the header of a measured target: one that is the hazard, and a margin against it.
    measured: str = ""
    margin: str = ""
    # Inputs that together show the kind of table, whatever its target is called.
    typical_inputs: tuple[str, ...] = ()


# The first that fits a table counts.
_HAZARDS = (
    _Hazard(
        "(?<!out)burst|岩爆",
        rises=f"{vocabulary.STRESS_RATIO}|{vocabulary.WET}|{_WALL_STRESS}",
        falls=_STRENGTH,
        typical_inputs=(f"{vocabulary.STRESS_RATIO}|{_WALL_STRESS}", vocabulary.WET),
    ),
    _Hazard(
        "lateral spread|侧向?[扩流]",
        rises=f"{_SHAKING}|(ground )?slope",
        falls=f"{_WATER_TABLE}|l|distance to .*",
        typical_inputs=(_SHAKING, _WATER_TABLE, "(ground )?slope"),
    ),
    _Hazard(
        "liq|液化",
        rises=f"csr.*|cyclic stress ratio|循环应力比|{_SHAKING}",
        falls=r"n ?1? ?60 ?(cs)?|n 120|spt( n)?|qc ?1 ?n ?(cs)?|vs ?1?"
        "|标贯击数|标准贯入击数|剪切波速",
        margin=_SAFETY_FACTOR,
        typical_inputs=("csr.*", r"n ?1 ?60 ?(cs)?|qc ?1 ?n ?(cs)?|vs ?1"),
    ),
    _Hazard(
        "vibration|振动|震动",
        rises=_CHARGE,
        falls=_DISTANCE,
        measured=rf"{_GROUND_VIBRATION}|\baop\b|air ?blast|overpressure|超压",
    ),
    _Hazard(
        "fly ?rock|飞石",
        rises=f"{_CHARGE}|{_POWDER_FACTOR}",
        falls="stemming( length)?|[堵填]塞长度",
        measured="fly ?rock|飞石",
    ),
    _Hazard("", rises="", falls=_POWDER_FACTOR, measured=r"\b[xdp] ?[58]0\b|fragment|块度"),
    _Hazard("", rises=r"(.* )?load|[pq] [km]n|.*荷载", falls="", measured=r"settle|^s$|沉降"),
    _Hazard(
        "",
        rises=r"(storage|stored|impound\w*|reservoir) volume|dam height|总?库容|坝高",
        falls="",
        measured=r"release|outflow|run ?out|[下溃]泄",
    ),
    _Hazard(
        "squeez|挤压|大变形",
        rises="h|(burial )?depth|overburden|埋深",
        falls=f"{_ROCK_MASS}|k|support stiffness|支护刚度|强度应力比",
        typical_inputs=("h|overburden|埋深", "q", "k|support stiffness|支护刚度"),
    ),
    _Hazard(
        "outburst|突出",
        rises="gas (pressure|content)|瓦斯(压力|含量)|(瓦斯)?放散初速度",
        falls="(煤的?)?坚固性?系数",
    ),
    _Hazard(
        "stab|fail|cav(e|ing)|collaps|slid|稳|塌|破坏|滑",
        rises=f"{_SPAN}|slope (height|angle)|坡高|坡角|边坡(高度|角度?)|ru|pore pressure ratio"
        "|孔隙水?压力比|(average )?pillar (stress|load)|矿柱应力",
        falls=f"{_ROCK_MASS}|{_STABILITY_NUMBER}|{_STRENGTH}|cohesion|(internal )?friction angle"
        "|[黏粘内]聚力|内?摩擦角|pillar width|w h( ratio)?|width (to )?height( ratio)?|宽高比",
        measured=r"\belos\b|overbreak|dilution|超挖|贫化",
        margin=_SAFETY_FACTOR,
        typical_inputs=(_SPAN, f"{_ROCK_MASS}|{_STABILITY_NUMBER}"),
    ),
)
_ROCK_CLASS = _Hazard("rock (mass )?(class|grade)|围岩", rises="", falls=_ROCK_MASS)


def usual_directions(inputs: Sequence[str], target: str, grades: Sequence[str]) -> dict[str, str]:
    """Return the well-known direction of each input that has one for this kind of target."""
    words = {name: vocabulary.words_of(name) for name in inputs}
    # A bare symbol such as P may need its unit to be recognised.
    forms = {n: (words[n], f"{words[n]} {split_header(n)[1]}".lower()) for n in inputs}
    about = " ".join([vocabulary.words_of(target), *grades]).lower()

    def matching(pattern: str) -> list[str]:
        return [n for n in inputs if pattern and any(re.fullmatch(pattern, w) for w in forms[n])]

    def names(pattern: str) -> bool:
        return bool(pattern and re.search(pattern, about))

    if not grades:
        kinds = [(p, -1) for p in _HAZARDS if names(p.margin)]
        kinds += [(p, 1) for p in _HAZARDS if names(p.measured)]
        # A factor of safety may be against anything, which its inputs then tell.
        kinds.sort(key=lambda kind: -len(matching(f"{kind[0].rises}|{kind[0].falls}")))
    elif names(r"\b(mode|mechanism)\b|模式|形式"):
        kinds = []  # one kind of failure is no worse than another
    elif names(_ROCK_CLASS.graded) and None not in map(vocabulary.roman_rank, grades):
        kinds = [(_ROCK_CLASS, 1)]
    else:
        kinds = [
            (p, 1) for p in _HAZARDS if p.typical_inputs and all(map(matching, p.typical_inputs))
        ]
        kinds = [(p, 1) for p in _HAZARDS if names(p.graded)] + kinds
    for hazard, way in kinds:
        signs = dict.fromkeys(matching(hazard.rises), way)
        signs |= dict.fromkeys(matching(hazard.falls), -way)
        if not matching(_SPAN):
            # Only beside an opening's size is N the stability number, and not a blow count.
            signs = {name: sign for name, sign in signs.items() if words[name] != "n"}
        if signs:
            return {name: WORDS[signs[name]] for name in inputs if name in signs}
    return {}


def charge_and_distance(features: Sequence[str], target: str) -> tuple[str, str] | None:
    """Return the charge per delay and the distance, if the target is a blast's ground vibration."""
    if not re.search(_GROUND_VIBRATION, vocabulary.words_of(target)):
        return None
    usual = usual_directions(features, target, ())
    words = {name: vocabulary.words_of(name) for name in usual}
    charges = [name for name in usual if re.fullmatch(_CHARGE, words[name])]
    per_delay = [name for name in charges if re.fullmatch(_CHARGE_PER_DELAY, words[name])]
    charges = per_delay or [name for name in charges if not re.fullmatch(_BLAST_SIZE, words[name])]
    # A scaled distance already holds the charge.
    distances = [
        name
        for name in usual
        if re.fullmatch(_DISTANCE, words[name]) and not re.search(_SCALED, words[name])
    ]
    return (charges[0], distances[0]) if len(charges) == len(distances) == 1 else None


def rivals_of_charge(features: Sequence[str], target: str, grades: Sequence[str]) -> dict[str, str]:
    """Return the measures of a blast's size, each with the charge per delay that it competes with.

    Vibration is designed from that charge and the distance. With the blast's size held fixed, the
    charge seems to matter little, and a design leaves the cases as soon as the charge moves.
    """
    usual = usual_directions(features, target, grades)

    def matching(pattern: str, names: Iterable[str]) -> list[str]:
        return [name for name in names if re.fullmatch(pattern, vocabulary.words_of(name))]

    sizes, charges = matching(_BLAST_SIZE, features), matching(_CHARGE_PER_DELAY, usual)
    if not charges or not matching(_DISTANCE, usual):
        return {}
    return {name: charges[0] for name in sizes if name not in charges}


class Trends:
    """How the outcome moves with each number feature, by ranks, in the rows that train."""

    def __init__(self, table: Table, outcome: np.ndarray | None = None) -> None:
        """Rank the cases. `outcome` replaces the table's own, as for grades in another order."""
        numbers = table.frame[table.numeric_features]
        outcome = table.y if outcome is None else outcome
        # Copies of a case are no further evidence.
        cases = numbers.assign(**{table.target: outcome})[: table.main_rows].drop_duplicates()
        self._known = cases.notna()
        self._ranks = (cases.rank(pct=True) - 0.5).fillna(0)
        self._target, self._rows = table.target, numbers.index

    def alone(self, name: str) -> float:
        """Return the slope on one feature, in standard errors."""
        return self._slope([name])

    def against(self, name: str, direction: str) -> bool:
        """Return whether the table clearly says the opposite of this direction.

        A slope alone can mislead, as large charges are fired far away. So can a slope beside a
        related feature. One of the two must be clearly wrong, and the other must not be right.
        """
        others = [other for other in self._ranks if other not in (name, self._target)]
        alone = SIGNS[direction] * self.alone(name)
        together = SIGNS[direction] * self._slope([name, *others])
        return (together < -_CLEAR_SLOPE and alone < 1) or (alone < -_CLEAR_SLOPE and together < -1)

    def prefers(self, name: str, rival: np.ndarray, parts: Sequence[str]) -> bool:
        """Return whether a feature clearly tells more of the outcome than a rival version of it.

        `rival` has a value for each row of the table. Both take the place of their `parts`.
        """
        others = [other for other in self._ranks if other not in (name, self._target, *parts)]
        ranks = (pd.Series(rival, self._rows)[self._ranks.index].rank(pct=True) - 0.5).fillna(0)
        beyond_rival = self._slope([name, *others], ranks)
        return beyond_rival * np.sign(self._slope([name, *others])) > _CLEAR_SLOPE

    def _slope(self, names: Sequence[str], *further: pd.Series) -> float:
        """Return the slope on the first name, allowing for the others and any further ranks."""
        known = self._known[names[0]]
        ranks, more = self._ranks[known], [column[known] for column in further]
        design = np.column_stack([ranks[list(names)], *more, np.ones(len(ranks))])
        freedom = len(ranks) - design.shape[1]
        if freedom < 5:
            return 0.0
        pair = ranks[[names[0], self._target]].to_numpy()
        own, outcome = (pair - design[:, 1:] @ np.linalg.lstsq(design[:, 1:], pair)[0]).T
        if min(own @ own, outcome @ outcome) < 1e-9:
            return 0.0
        correlation = own @ outcome / np.sqrt((own @ own) * (outcome @ outcome))
        return float(np.arctanh(np.clip(correlation, -0.999, 0.999)) * np.sqrt(freedom - 1))


def order_by_inputs(table: Table, directions: Mapping[str, str]) -> list[str] | None:
    """Return the grades from mild to severe, if inputs of known direction leave no doubt of it.

    The grades must lie along a scale already, as numbers or any two labels do. Only which end of
    it is the hazard is taken from the table.
    """
    scale = vocabulary.order_grades(table.classes, "hazard")  # either end may prove to be that
    is_numbered = pd.to_numeric(pd.Series(table.classes), errors="coerce").notna().all()
    if scale is None and (is_numbered or len(table.classes) == 2):
        scale = list(table.classes)
    held = [name for name in directions if name in table.features]
    if not scale or not held:
        return None
    places = np.array([scale.index(grade) for grade in table.classes])[table.y]
    trends = Trends(table, places)
    slopes = np.array([SIGNS[directions[name]] * trends.alone(name) for name in held])
    ranks = table.frame[held].rank(pct=True).fillna(0.5).to_numpy()
    severity = pd.Series(ranks @ [SIGNS[directions[name]] for name in held])
    way = 1 if slopes.sum() > 0 else -1
    # Each grade must be worse than the last, since 2 may be the code of a state between 0 and 1.
    is_stepwise = (way * severity.groupby(places).mean()).is_monotonic_increasing
    if is_stepwise and (way * slopes).max() > _CLEAR_SLOPE and (way * slopes).min() > -_CLEAR_SLOPE:
        return scale[::way]
    return None


def contradicted(table: Table, directions: Mapping[str, str]) -> list[str]:
    """Return the features whose direction the table contradicts."""
    held = [name for name in directions if name in table.features]
    if not held:
        return []
    trends = Trends(table)
    return [name for name in held if trends.against(name, directions[name])]
