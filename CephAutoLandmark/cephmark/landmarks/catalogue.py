"""Every fact about each of the 124 landmarks, in the order of every result."""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from numpy.typing import NDArray


class Region(Enum):
    """Where on the head a landmark lies."""

    CRANIUM = "Cranium"
    MIDFACE = "Midface"
    MAXILLA = "Maxilla"
    MANDIBLE = "Mandible"
    UPPER_TEETH = "Upper teeth"
    LOWER_TEETH = "Lower teeth"
    PROFILE = "Soft tissue"


class Kind(Enum):
    """What a landmark lies on, or how it is found."""

    BONE = "bone surface"
    TOOTH = "tooth"
    SKIN = "skin surface"
    CENTRE = "centre of a space or opening"
    CONSTRUCTED = "constructed on the vault"
    DERIVED = "derived"


@dataclass(frozen=True)
class Landmark:
    """One landmark. Paired ones end in `_R` and `_L`, the patient's sides."""

    label: str
    region: Region
    kind: Kind
    definition: str
    paper_number: int | None = None  # in table A1 of Yun et al. 2020
    paper_name: str | None = None
    ali_label: str | None = None  # the same point in ALI-CBCT's files
    parents: tuple[str, ...] = ()  # a derived point is their mean
    breadth: float = 1.0  # scales its patches: points on long, gentle curves need a wider look


def _one(
    label: str,
    kind: Kind,
    definition: str,
    paper: tuple[int, str] | None = None,
    ali: str | None = None,
    breadth: float = 1,
) -> list[Landmark]:
    number, name = paper or (None, None)
    return [Landmark(label, Region.CRANIUM, kind, definition, number, name, ali, breadth=breadth)]


def _pair(
    label: str,
    kind: Kind,
    definition: str,
    paper: tuple[int, int, str] | None = None,
    ali: str | None = None,
    breadth: float = 1,
) -> list[Landmark]:
    """Right, then left. `{}` in a name stands for the side's letter; `|` parts names that differ by more."""

    def sided(name: str, side: int) -> str:
        return name.split("|")[-side].format("RL"[side])

    return [
        landmark
        for side in (0, 1)
        for landmark in _one(
            f"{label}_{'RL'[side]}",
            kind,
            definition,
            (paper[1] if side else paper[0], sided(paper[2], side)) if paper else None,
            sided(ali, side) if ali else None,
            breadth,
        )
    ]


def _mean(label: str, parents: str, number: int, name: str, definition: str | None = None) -> list[Landmark]:
    names = tuple(parents.split())
    definition = definition or f"Mean of {' and '.join(names)}"
    return [Landmark(label, Region.CRANIUM, Kind.DERIVED, definition, number, name, parents=names)]


def _in(region: Region, *groups: list[Landmark]) -> list[Landmark]:
    return [replace(landmark, region=region) for group in groups for landmark in group]


_B, _T, _S, _C = Kind.BONE, Kind.TOOTH, Kind.SKIN, Kind.CENTRE

# fmt: off
CATALOGUE: tuple[Landmark, ...] = (
    *_in(
        Region.CRANIUM,
        _one("N", _B, "Nasion: the frontonasal suture in the midline, or else the deepest point of the bony profile there", (43, "Nasion"), "N"),
        _one("S", _C, "Sella: centre of the pituitary fossa, in the midline", None, "S"),
        _one("Ba", _B, "Basion: front rim of the foramen magnum in the midline, the lowest, rearmost tip of the clivus", None, "Ba"),
        _one("Op", _B, "Opisthion: rear rim of the foramen magnum in the midline", breadth=1.25),
        _one("CFM", _C, "Centre of the foramen magnum: halfway from Ba to Op, midway between its side walls", (9, "CFM"), breadth=1.75),
        _one("Bregma", _B, "Outer table, where the coronal and sagittal sutures meet", (8, "Bregma"), breadth=1.75),
        _one("FC", _B, "Falx cerebri: rear edge of the frontal crest (or the inner table), 2 mm above the tip of the crista galli", (10, "FC")),
        _one("Od", _B, "Upper rear slope of the dens, where a line from the posterior clinoids touches it, in its midline", (44, "Od")),
        _pair("Clp", _B, "Posterior clinoid process: top of that corner of the dorsum sellae", (49, 13, "{} Clp")),
        _pair("Po", _B, "Porion: roof of the bony ear canal at its outer opening, just before the roof turns upward", (69, 33, "{} Po"), "{}Po"),
        _pair("CtIn", _B, "Inner end of the crest of the articular eminence, about in line with the condyle's inner pole", (51, 15, "{} Ct-in"), breadth=1.25),
        _pair("CtOut", _B, "Outer end of the crest of the articular eminence, about 3 mm inside the arch's outer face", (53, 17, "{} Ct-out")),
    ),
    *_in(
        Region.MIDFACE,
        _pair("Or", _B, "Orbitale: lowest point of the orbit's lower rim, on the rim's crest", (68, 32, "{} Or"), "{}Or", 1.25),
        _pair("EC", _C, "Centre of the eyeball", (54, 18, "{} EC"), breadth=1.5),
        _pair("M", _B, "Outer surface, where frontal bone, nasal bone and maxilla meet: about 6 mm beside N", (64, 28, "{} M")),
        _pair("FM", _B, "Frontomaxillary suture on the outer surface, above and just in front of the anterior lacrimal crest", (56, 20, "{} FM")),
        _pair("FZ", _B, "Frontozygomatic suture on the inner, front edge of the orbit's rim"),
        _pair("Zy", _B, "Zygion: outermost point of the zygomatic arch", breadth=1.5),
        _pair("IOF", _C, "Centre of the opening of the infraorbital foramen"),
    ),
    *_in(
        Region.MAXILLA,
        _one("ANS", _B, "Tip of the anterior nasal spine", (5, "ANS"), "ANS"),
        _one("PNS", _B, "Tip of the posterior nasal spine: rear end of the bony palate in the midline", (45, "PNS"), "PNS"),
        _one("A", _B, "Deepest point of the midline profile between ANS and the alveolar crest", None, "A"),
        _pair("NP", _B, "Front rim of that side's opening of the nasopalatine canal in the nasal floor", (67, 31, "{} NP")),
        _pair("Pts", _C, "Top of the pterygopalatine fossa, at the lower lip of the exit of the foramen rotundum", (71, 35, "{} Pts")),
        _pair("Pti", _B, "Lower end of the pterygomaxillary fissure, where tuberosity and pterygoid process meet on the outer side", (70, 34, "{} Pti")),
        _pair("J", _B, "Jugale: on the crest of the zygomatic buttress, where its outline from the front slopes at 45°", breadth=1.25),
    ),
    *_in(
        Region.MANDIBLE,
        _one("B", _B, "Deepest point of the midline profile between the alveolar crest and Pog", None, "B", 1.25),
        _one("Pog", _B, "Pogonion: front of the bony chin, in the chin's midline", (46, "Pog"), "Pog", 1.25),
        _one("Gn", _B, "Gnathion: on the chin's outline, halfway from Pog to Me", None, "Gn", 1.25),
        _one("Me", _B, "Menton: lowest point of the symphysis, in the chin's midline", (40, "Me(anat)"), "Me", 1.25),
        _pair("MF", _C, "Centre of the opening of the mental foramen", (66, 30, "{} MF"), "{}MeF"),
        _pair("AGo", _B, "Antegonial notch: deepest point of the lower border's hollow in front of the angle", (74, 38, "{} a-Go notch"), breadth=1.5),
        _pair("GoInf", _B, "Where the tangent that bridges the antegonial notch touches the angle", (57, 21, "{} Go-inf"), breadth=1.5),
        _pair("GoPost", _B, "Where the tangent from the back of the condyle touches the angle", (59, 23, "{} Go-post"), breadth=1.5),
        _pair("Go", _B, "Gonion: on the bone's edge, halfway along the outline from GoInf to GoPost", (58, 22, "{} Go-mid"), "{}Go", 1.5),
        _pair("F", _B, "Mandibular foramen: lower rim of the canal's entrance, where its inner wall closes (not the lingula)", (55, 19, "{} F")),
        _pair("COR", _B, "Tip of the coronoid process", (48, 12, "{} COR")),
        _pair("Sig", _B, "Lowest point of the sigmoid notch"),
        _pair("CON", _B, "Top of the condyle; where it is flat, the middle of the flat", (47, 11, "{} CON"), "{}Co"),
        _pair("Cp", _B, "Rearmost point of the condyle's head", (50, 14, "{} Cp")),
        _pair("LCP", _B, "Outer pole of the condyle", (63, 27, "{} LCP"), "{}LCo"),
        _pair("MCP", _B, "Inner pole of the condyle", (65, 29, "{} MCP"), "{}MCo"),
        _pair("Ar", _B, "Articulare: rear edge of the condyle's head or neck, where the underside of the clivus crosses it in side view", breadth=1.25),
    ),
    *_in(
        Region.UPPER_TEETH,
        _pair("U1Tip", _T, "Middle of the upper central incisor's edge", (73, 37, "{} U1 tip"), "U{}1O"),
        _pair("U1Apex", _T, "Root apex of the upper central incisor", (72, 36, "{} U1 apex")),
    ),
    *_in(
        Region.LOWER_TEETH,
        _pair("L1Tip", _T, "Middle of the lower central incisor's edge", (62, 26, "{} L1 tip"), "L{}1O"),
        _pair("L1Apex", _T, "Root apex of the lower central incisor", (61, 25, "{} L1 apex")),
    ),
    *_in(Region.UPPER_TEETH, _one("MxDML", _T, "Contact point of the upper central incisors, about 2 mm above their edges", (42, "MxDML"))),
    *_in(Region.LOWER_TEETH, _one("MnDML", _T, "Contact point of the lower central incisors, about 2 mm below their edges", (41, "MnDML"))),
    *_in(Region.UPPER_TEETH, _pair("U3Tip", _T, "Cusp tip of the upper canine")),
    *_in(Region.LOWER_TEETH, _pair("L3Tip", _T, "Cusp tip of the lower canine")),
    *_in(
        Region.UPPER_TEETH,
        _pair("Hyp", _T, "Hypomochlion: on the upper canine's axis, a third of the root's length from its apex", (60, 24, "{} Hyp")),
        _pair("U6Tip", _T, "Mesiobuccal cusp tip of the upper first molar", (1, 2, "16 tip|26 tip"), "U{}6MB", 1.25),
    ),
    *_in(Region.LOWER_TEETH, _pair("L6Tip", _T, "Mesiobuccal cusp tip of the lower first molar", (4, 3, "46 tip|36 tip"), "L{}6MB", 1.25)),
    *_in(
        Region.PROFILE,
        _one("SoftG", _S, "Glabella: front of the forehead's skin between the brows", breadth=1.75),
        _one("SoftN", _S, "Deepest point of the skin at the root of the nose, ignoring creases", breadth=1.25),
        _one("Prn", _S, "Tip of the nose", breadth=1.25),
        _one("Sn", _S, "Subnasale: where the columella meets the upper lip", breadth=1.25),
        _one("Ls", _S, "Front of the upper lip", breadth=1.5),
        _one("Li", _S, "Front of the lower lip", breadth=1.5),
        _one("SoftPog", _S, "Front of the chin's skin", breadth=1.5),
        _one("SoftMe", _S, "Skin under the chin, below Me", breadth=1.5),
    ),
    *_in(
        Region.CRANIUM,
        _one("Oi", Kind.CONSTRUCTED, "On the base line (MidM through MidCt), where the perpendicular to it just touches the back of the skull"),
        _one("SC", Kind.CONSTRUCTED, "Outer table, on the perpendicular to the base line at MidOiM, in the midsagittal plane", (76, "SC")),
        _mean("CtMid_R", "CtIn_R CtOut_R", 52, "R Ct-mid"),
        _mean("CtMid_L", "CtIn_L CtOut_L", 16, "L Ct-mid"),
    ),
    *_in(Region.MANDIBLE, _mean("MidFMF_R", "F_R MF_R", 75, "R mid-F MF"), _mean("MidFMF_L", "F_L MF_L", 39, "L mid-F MF")),
    *_in(Region.CRANIUM, _mean("MidClp", "Clp_R Clp_L", 78, "mid-Clp")),
    *_in(Region.MANDIBLE, _mean("MidCp", "Cp_R Cp_L", 79, "mid-Cp")),
    *_in(Region.CRANIUM, _mean("MidCt", "CtMid_R CtMid_L", 80, "mid-Ct")),
    *_in(Region.MIDFACE, _mean("MidEC", "EC_R EC_L", 81, "mid-EC")),
    *_in(Region.MANDIBLE, _mean("MidF", "F_R F_L", 82, "mid-F")),
    *_in(Region.MIDFACE, _mean("MidFM", "FM_R FM_L", 83, "mid-FM")),
    *_in(Region.LOWER_TEETH, _mean("MidL1Tip", "L1Tip_R L1Tip_L", 84, "mid-L1 tip")),
    *_in(Region.MIDFACE, _mean("MidM", "M_R M_L", 85, "mid-M")),
    *_in(Region.MANDIBLE, _mean("MidMF", "MF_R MF_L", 86, "mid-MF")),
    *_in(Region.MAXILLA, _mean("MidNP", "NP_R NP_L", 87, "mid-NP")),
    *_in(Region.MIDFACE, _mean("MidOr", "Or_R Or_L", 88, "mid-Or")),
    *_in(Region.CRANIUM, _mean("MidPo", "Po_R Po_L", 89, "mid-Po")),
    *_in(Region.MAXILLA, _mean("MidPti", "Pti_R Pti_L", 90, "mid-Pti"), _mean("MidPts", "Pts_R Pts_L", 91, "mid-Pts")),
    *_in(Region.UPPER_TEETH, _mean("MidU1Tip", "U1Tip_R U1Tip_L", 92, "mid-U1 tip")),
    *_in(Region.MANDIBLE, _mean("MidFMF", "MidFMF_R MidFMF_L", 93, "midpoint of R-L mid-F MF")),
    *_in(Region.CRANIUM, _mean("MidOiM", "Oi MidM", 77, "mid (Oi-mid-M)")),
    *_in(Region.MAXILLA, _mean("ANSc", "ANS", 6, "ANS'", "Constructed ANS: ANS projected onto the midsagittal plane")),
    *_in(Region.UPPER_TEETH, _mean("AO", "MidU1Tip MidL1Tip", 7, "AO", "Anterior occlusal point: mean of MidU1Tip and MidL1Tip")),
)
# fmt: on

LABELS = tuple(landmark.label for landmark in CATALOGUE)
INDEX = {label: index for index, label in enumerate(LABELS)}

# The catalogue starts with the points that networks find, then the constructed ones, then the derived ones.
PLACED_COUNT = sum(landmark.kind is not Kind.DERIVED for landmark in CATALOGUE)
DETECTED_COUNT = PLACED_COUNT - sum(landmark.kind is Kind.CONSTRUCTED for landmark in CATALOGUE)
NOT_DERIVED = np.arange(len(CATALOGUE)) < PLACED_COUNT

# Each landmark's counterpart on the other side; a midline point is its own.
MIRROR = np.array([INDEX[label[:-2] + {"_R": "_L", "_L": "_R"}.get(label[-2:], label[-2:])] for label in LABELS])

PAPER_LABELS = tuple(
    landmark.label
    for landmark in sorted(CATALOGUE, key=lambda landmark: landmark.paper_number or 0)
    if landmark.paper_number
)


def indices(names: str) -> NDArray[np.intp]:
    """Catalogue indices of space-separated labels; a pair's bare name, such as `Po`, gives right and left."""
    labels = ([name] if name in INDEX else [f"{name}_R", f"{name}_L"] for name in names.split())
    return np.array([INDEX[label] for group in labels for label in group])


def in_regions(*regions: Region) -> NDArray[np.bool_]:
    """Which of the 124 landmarks lie in any of the regions."""
    return np.array([landmark.region in regions for landmark in CATALOGUE])


TEETH = in_regions(Region.UPPER_TEETH, Region.LOWER_TEETH)[:DETECTED_COUNT]
