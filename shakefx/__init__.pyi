from .api.apply import apply as apply
from .api.batch import BatchItem as BatchItem
from .api.batch import batch as batch
from .api.detect import Detection as Detection
from .api.detect import detect as detect
from .api.export import Export as Export
from .api.export import export as export
from .api.preview import preview as preview
from .api.track import track as track
from .errors import EventFileError as EventFileError
from .errors import ShakefxError as ShakefxError
from .errors import UsageError as UsageError
from .exports.track_table import TrackTable as TrackTable
from .model import Progress as Progress
from .project.project import Timeline as Timeline
from .render.report import Report as Report
from .settings.detection_options import Listening as Listening
from .settings.encoding import Encoding as Encoding
from .settings.presets import load_settings as load_settings
from .settings.shake_settings import Settings as Settings

__version__: str
