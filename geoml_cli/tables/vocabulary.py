"""The field's usual words, in English and Chinese: grades, sites and standard indices."""

import re
import unicodedata
from collections.abc import Sequence

from geoml_cli.tables.units import stem_of

# Each scale runs from mild to severe, with the words for one level joined by `|`.
_INTENSITY = (
    "none|no|non|nil|n|无",
    "verylow|veryslight",
    "light|slight|weak|low|minor|mild|small|l|轻微|轻度|轻|弱|微弱|低|小",
    "moderate|medium|middle|m|中等|中度|中|一般",
    "strong|high|heavy|intense|severe|major|violent|serious|large|h|s|强烈|强|严重|重度|重|高|大",
    "verystrong|veryhigh|verysevere|extreme|extremely(strong|intense|severe)|极强|极强烈|剧烈|极高",
)
_STABILITY = (
    "stable|safe|intact|s|稳定|安全",
    "(basically|mostly)stable|基本稳定|较稳定",
    "potentiallyunstable|transition(al)?|marginal(lystable)?|critical|欠稳定|临界|潜在不稳定",
    "unstable|unsafe|u|不稳定|危险",
    "(minor)?fail(ed|ure)?|f|破坏|失稳",
    "majorfailure",
    "cav(ed?|ing)|collapsed?|c|垮塌|坍塌|冒落",
)
_QUALITY = (
    "verygood|excellent|很好|极好",
    "good|好",
    "fair|一般|中等",
    "poor|bad|差",
    "verypoor|很差|极差",
    "extremelypoor",
)
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi")
_ANSWER = ("no|n|false|否|无|未发生", "yes|y|true|是|有|发生")
_AFFIX = re.compile(
    r"(rock)?bursts?|squeezing|damage|risk|hazard|^class|^grade|岩爆|突出|风险|危险性|[级类]$"
)
_NEGATION = re.compile(r"non|not|no|un|不|未|无|非")
# Under a header that says no more than this, `no` and `low` are the hazard.
_DESIRABLE = re.compile(
    r"\b(stab(le|ility)|safe(ty)?|fos|quality|success\w*|pass\w*|intact|ok|good|sound"
    r"|(accept|satis|surviv|adequa|compli)\w*)\b|稳定|安全|质量|合格|完好|完整|成功|达标"
)
# Under such a header, `yes` and `high` are.
_UNDESIRABLE = re.compile(
    r"burst|risk|hazard|damage|danger|intensity|severity|squeez|fail|liquef|collaps|slid|cav(e|ing)"
    r"|instab|unstab|unsafe|problem|accident|incident|inrush|\bfalls?\b|exceed"
    r"|岩爆|烈度|危险|风险|突出|破坏|液化|失稳|塌|滑坡|事故|问题|隐患|灾|突水|冒顶|冲击|损"
)
_DENIAL = re.compile(r"\b(not|non|no|without|free)\b|不|未|无|非")
# Words that name a grade or a question, and do not say which way it runs.
_NEUTRAL = re.compile(
    r"\b(is|was|has|did|the|of|observed|actual|class|grade|level|state|status|rating|rank(ing)?|result"
    r"|outcome|label|target|y|rock|mass|slope|stope|pillar|roof|tunnel|wall|face|factor)\b"
    r"|是否|等级|级别|状态|状况|情况|结果|类别|实际|程度|边坡|采场|矿柱|顶板|围岩|岩体|性|\s"
)

# Words for a site, from the most to the least direct.
_SITES = (
    ("sites?|mines?|colliery|quarry|projects?", "矿名|矿山|矿井|煤矿|矿区|工程|项目|场地|工点"),
    ("locations?|locality|tunnel|dam", "地点|隧道|隧洞"),
    ("earthquakes?|eq", "地震"),
    ("sources?|references?|refs?|authors?|papers?|study|literature|citation", "来源|文献|出处"),
)
# The other words that the header of a site may hold.
_BEFORE_SITE, _AFTER_SITE = "数据|资料|参考|所属|所在|案例|样本", "名称?|编?号|来源|实例|事件"
_NAMING = "id|name|no|nr|number|code|data|of|the|case|collection|original|test|event"

STRESS_RATIO = (
    r"scf|stress (ratio|coefficient|concentration( factor)?)|(σ|sigma) ?(θ|theta) (σ|sigma) ?c"
    r"|应力(比|系数|集中系数)|应力强度比"
)
BRITTLENESS = (
    r"b1|brittleness( (index|ratio|coefficient))?|(σ|sigma) ?c (σ|sigma) ?t|脆性(系数|指数)"
)
WET = r"w ?et|elastic (strain )?energy index|弹性(应变|变形)?能量?指数( ?wet)?"
# Indices that a design method uses in place of their parts, whatever it predicts.
_DESIGN_INDEX = r"n|n prime|.*stability number.*|.*稳定数|csr.*|hr|hydraulic radius|水力半径"
_RATIO = rf"{STRESS_RATIO}|{BRITTLENESS}|b2|.*(ratio|index|比|指数)|sd|scaled .*|比例.*"
_OTHER_INDEX = r"li|ocr|pi|ip|rd|msf|pf|powder factor|specific charge|.*单耗"
# What goes into an index by its definition. A table seldom lists enough to show the formula.
_CSR_INPUTS = r"a ?max|pga|rd|.*峰值加速度"
_INGREDIENTS = {
    # Not RQD, since Q beside it may be a charge.
    r"q( prime| value|值)?": r"j ?[nraw]|srf",
    r"n|n prime|.*stability number.*|.*稳定数": r"j ?[nraw]|srf",
    r"csr|cyclic stress ratio|循环应力比": _CSR_INPUTS,
    r"csr ?(m ?)?7 5.*": rf"{_CSR_INPUTS}|csr|msf|mw?|magnitude|震级",
    r"n ?1 ?60 ?cs": r"n ?1 ?60|fc|fines content",
    r"qc ?1 ?n ?cs": r"qc ?1 ?n|fc|fines content",
}


def words_of(header: str) -> str:
    """Return a header without its unit, as lower-case words with one space between them."""
    name = unicodedata.normalize("NFKC", stem_of(header))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()))


def names_an_index(header: str) -> bool:
    """Return whether a header is that of a ratio or an index, which are usually computed."""
    is_other_index = bool(re.fullmatch(_OTHER_INDEX, words_of(header)))
    return is_other_index or stands_for_parts(header, graded=True)


def stands_for_parts(header: str, graded: bool) -> bool:
    """Return whether the field uses this index in place of its parts, for this kind of target."""
    words = words_of(header)
    is_ratio = "/" in stem_of(header) or re.fullmatch(_RATIO, words)
    return bool(re.fullmatch(_DESIGN_INDEX, words) or (graded and is_ratio))


def goes_into(header: str, index: str) -> bool:
    """Return whether a column is, by its name, among those from which the index is computed."""
    return any(
        re.fullmatch(name, words_of(index)) and re.fullmatch(inputs, words_of(header))
        for name, inputs in _INGREDIENTS.items()
    )


def order_grades(labels: Sequence[str], target: str) -> list[str] | None:
    """Return the labels from mild to severe, if they are a usual scale of clear direction."""
    words = [_level_word(label) for label in labels]
    scales: list[Sequence[str]] = [_STABILITY, _QUALITY]
    if len(words) == 2:  # liquefied and non-liquefied, or stable and not stable
        plain = min(words, key=len)
        pair = (f"({_NEGATION.pattern}){re.escape(plain)}", re.escape(plain))
        if way := _hazard_sign(min(labels, key=len)):
            scales.append(pair[::way])
    # No to yes, or low to high, may describe the rock's quality as well as the hazard.
    way = _hazard_sign(target)
    has_none = any(_rank(word, _INTENSITY[:1]) == 0 for word in words)
    of_hazard = way > 0 or _UNDESIRABLE.search(" ".join(labels).lower())
    if way:
        scales.append(_ANSWER[::way])
    elif _is_neutral(target):
        scales.append(_ANSWER)
    is_plain = has_none or (_is_neutral(target) and not {"weak", "弱"} & set(words))
    if of_hazard or (is_plain and not _DESIRABLE.search(words_of(target))):
        scales.append(_INTENSITY)
    rankings = [[_rank(word, scale) for word in words] for scale in scales]
    if all(len(word) == 1 and word.isascii() for word in words) and not _are_clear_letters(words):
        rankings = []
    for ranks in [[roman_rank(label) for label in labels], *rankings]:
        if None not in ranks and len(set(ranks)) == len(ranks):
            return [label for _, label in sorted(zip(ranks, labels, strict=True))]
    return None


def is_answer(labels: Sequence[str]) -> bool:
    """Return whether the labels only say yes and no."""
    return all(_rank(_level_word(label), _ANSWER) is not None for label in labels)


def _hazard_sign(header: str) -> int:
    """Return 1 if more of what a header names is worse, -1 if it is better, and 0 if in doubt."""
    words = words_of(header)
    denied = bool(_DENIAL.search(words))
    words = _DENIAL.sub("", words)
    if _UNDESIRABLE.search(words):
        # Resistance to a hazard, or safety against it, runs the other way.
        return 0 if denied or re.search("resist|against|prevent|抗|防", words) else 1
    # Any other word may reverse the meaning, as in `loss of stability`.
    if _DESIRABLE.search(words) and _is_neutral(_DESIRABLE.sub("", words)):
        return 1 if denied else -1
    return 0


def _is_neutral(header: str) -> bool:
    return not _NEUTRAL.sub("", words_of(header))


def _level_word(label: str) -> str:
    word = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label).lower())
    return _AFFIX.sub("", word) or "yes"


def _are_clear_letters(words: list[str]) -> bool:
    """Return whether letters can be read one way only. S, M, L are sizes as well as intensities."""
    if "s" in words and "l" in words:
        return set(words) <= set("nlms") and "n" in words
    return any(set(words) <= set(usual) for usual in ("nlmh", "ny", "sufc"))


def _rank(word: str, scale: Sequence[str]) -> float | None:
    return next((at for at, level in enumerate(scale) if re.fullmatch(level, word)), None)


def roman_rank(label: str) -> float | None:
    """Return the rank of a Roman grade. `IIIb` follows `IIIa`, and `IV~V` lies between its ends."""
    ranks = []
    for part in re.split(r"[-~/–—〜]", unicodedata.normalize("NFKC", label)):
        found = re.fullmatch(r"([iv]+)([a-c1-3]?)", _level_word(part))
        if not found or found[1] not in _ROMAN:
            return None
        ranks.append(_ROMAN.index(found[1]) + (ord(found[2]) / 1000 if found[2] else 0))
    return sum(ranks) / len(ranks)


def site_rank(header: str) -> int | None:
    """Return how directly a header names a site, from 0. `Site class` gives None."""
    words = words_of(header)
    sites = "|".join(english for english, _ in _SITES)
    is_name = re.fullmatch(rf"((({sites}|{_NAMING}|and|or)) ?)+", words)
    for rank, (english, chinese) in enumerate(_SITES):
        if is_name and re.search(rf"\b({english})(id|name|no)?\b", words):
            return rank
        if re.fullmatch(rf"({_BEFORE_SITE})?({chinese})({_AFTER_SITE})?", words):
            return rank
    return None
