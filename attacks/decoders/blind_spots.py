"""The limits that the search for a leak still has, in words, for the outputs that reach them."""

from pytest_leakage.attacks.decoders import adding, constants, survey
from pytest_leakage.attacks.decoders.columns import RARE
from pytest_leakage.attacks.decoders.screen import ADDED_SECRETS, Screen
from pytest_leakage.attacks.decoders.sheet import WIDEST
from pytest_leakage.attacks.decoders.table import PACKED_BYTES, FeatureKind, Field, OutputTable


def blind_spots(table: OutputTable, screen: Screen) -> list[str]:
    """Whole sentences. They name no field, as a name may be a piece of a secret."""
    sheet, secrets = screen.sheet, len(screen.per_secret)
    searched, short = (constants.searched_runs(table, secrets, piece) for piece in (4, 1))
    places = len(sheet.fields) + sum(map(len, sheet.varied_bytes(survey.PAIRED_FIELDS + 1).values()))
    longest = max((table.distinct(FeatureKind.LENGTH, Field(name)).max() for name in sheet.fields), default=0)
    limits = {
        f"{sheet.rare_fields:,} fields that fewer than 1 in {RARE} outputs have were only searched for constants.": (
            sheet.rare_fields
        ),
        f"Bytes beyond {WIDEST} times a field's mean length were only searched for constants.": sheet.cut_short,
        f"Constants at any offset were sought in {searched:,} of the runs, and those under 4 bytes in {short:,}; "
        f"one is found if about {constants.LEAST_RUNS_PER_SECRET} of those hold it.": short < screen.runs,
        f"Combinations of fields or bytes were only tried among the first {survey.PAIRED_FIELDS}, or the first "
        f"{survey.SET_SIZES[2]} that have few values.": places > survey.PAIRED_FIELDS,
        f"Fields after the first {survey.CLOSE_FIELDS} were screened by their bytes, lengths, ranks and low bits "
        "only.": len(sheet.fields) > survey.CLOSE_FIELDS,
        f"Repetition inside a field was sought in its first {PACKED_BYTES:,} bytes.": longest > PACKED_BYTES,
        f"Among more than {ADDED_SECRETS} secrets, weak hints from several positions are not added up.": (
            secrets > ADDED_SECRETS and sheet.width > 1
        ),
        f"Every position was screened, but only the {adding.most_columns(secrets):,} least even can be added up.": (
            secrets <= ADDED_SECRETS and sheet.width > adding.most_columns(secrets)
        ),
    }
    return [sentence for sentence, reached in limits.items() if reached]
