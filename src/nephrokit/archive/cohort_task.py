"""The statistics of the analysed slides in a folder."""

from nephrokit.archive.context import Context
from nephrokit.archive.results import ResultFiles
from nephrokit.clinical.patients import ClinicalFile, column_mapping
from nephrokit.cohorts.findings import Questions
from nephrokit.cohorts.report import cohort_files
from nephrokit.cohorts.sources import from_archive
from nephrokit.cohorts.study import study
from nephrokit.errors import ArchiveError, SettingError


def run(context: Context) -> None:
    asked, girder, progress = context.parameters, context.girder, context.progress
    folder = context.writable_folder(asked["folder"])
    if not (clinical := context.fetch("clinical")):
        raise SettingError("Pick a CSV file or a workbook for --clinical.")
    _refuse_to_disclose(context, folder["public"])
    columns = column_mapping(asked["columns"].split(";"))
    sheet = ClinicalFile(clinical, columns, asked["sheet"].strip()).read()
    features = asked["features"].replace(",", ";").split(";")
    questions = Questions(
        asked["group"].strip(),
        asked["colour_by"].strip(),
        [f for f in features if f.strip()],
        asked["errors"],
    )
    cohort = study(list(from_archive(girder, folder["_id"], progress)), sheet, questions, progress)
    results = ResultFiles(girder, folder["_id"], folder["name"], folder["_id"])
    results.replace(cohort_files(cohort), progress)
    for line in (*cohort.account(), f"Files: {results.place}"):
        context.log(line)


def _refuse_to_disclose(context: Context, is_public: bool) -> None:
    """The results hold each patient's clinical values, and get the folder's access rights."""
    girder = context.girder
    item = girder.getItem(girder.getFile(context.parameters["clinical"])["itemId"])
    if is_public and not girder.getFolder(item["folderId"])["public"]:
        raise ArchiveError(
            f"The folder is public and {item['name']} is not, so the results would publish its "
            "values. Make the folder private, or use `nephrokit cohort` on your own machine."
        )
