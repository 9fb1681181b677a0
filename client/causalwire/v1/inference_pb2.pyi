from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EdgeKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EDGE_KIND_UNSPECIFIED: _ClassVar[EdgeKind]
    EDGE_KIND_DIRECTED: _ClassVar[EdgeKind]
    EDGE_KIND_UNDIRECTED: _ClassVar[EdgeKind]
    EDGE_KIND_BIDIRECTED: _ClassVar[EdgeKind]
EDGE_KIND_UNSPECIFIED: EdgeKind
EDGE_KIND_DIRECTED: EdgeKind
EDGE_KIND_UNDIRECTED: EdgeKind
EDGE_KIND_BIDIRECTED: EdgeKind

class InferRequest(_message.Message):
    __slots__ = ("header", "chunk")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    header: Header
    chunk: SampleChunk
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., chunk: _Optional[_Union[SampleChunk, _Mapping]] = ...) -> None: ...

class InferResponse(_message.Message):
    __slots__ = ("progress", "edges", "summary", "model", "table")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    edges: EdgeBatch
    summary: Summary
    model: ModelBatch
    table: TableBatch
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., edges: _Optional[_Union[EdgeBatch, _Mapping]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ..., model: _Optional[_Union[ModelBatch, _Mapping]] = ..., table: _Optional[_Union[TableBatch, _Mapping]] = ...) -> None: ...

class InferOnceRequest(_message.Message):
    __slots__ = ("header", "samples")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    header: Header
    samples: SampleChunk
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., samples: _Optional[_Union[SampleChunk, _Mapping]] = ...) -> None: ...

class InferOnceResponse(_message.Message):
    __slots__ = ("edges", "summary", "model", "tables")
    EDGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    edges: EdgeBatch
    summary: Summary
    model: ModelBatch
    tables: _containers.RepeatedCompositeFieldContainer[TableBatch]
    def __init__(self, edges: _Optional[_Union[EdgeBatch, _Mapping]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ..., model: _Optional[_Union[ModelBatch, _Mapping]] = ..., tables: _Optional[_Iterable[_Union[TableBatch, _Mapping]]] = ...) -> None: ...

class InferBatchRequest(_message.Message):
    __slots__ = ("header", "chunk", "id", "more", "timeout_seconds")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    header: Header
    chunk: SampleChunk
    id: str
    more: bool
    timeout_seconds: float
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., chunk: _Optional[_Union[SampleChunk, _Mapping]] = ..., id: _Optional[str] = ..., more: bool = ..., timeout_seconds: _Optional[float] = ...) -> None: ...

class InferBatchResponse(_message.Message):
    __slots__ = ("edges", "summary", "model", "table", "failure", "id")
    EDGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    edges: EdgeBatch
    summary: Summary
    model: ModelBatch
    table: TableBatch
    failure: Failure
    id: str
    def __init__(self, edges: _Optional[_Union[EdgeBatch, _Mapping]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ..., model: _Optional[_Union[ModelBatch, _Mapping]] = ..., table: _Optional[_Union[TableBatch, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., id: _Optional[str] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("code", "reason", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: str
    reason: str
    message: str
    def __init__(self, code: _Optional[str] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("header", "chunk", "window_row_count", "step_row_count")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    WINDOW_ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    STEP_ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    header: Header
    chunk: SampleChunk
    window_row_count: int
    step_row_count: int
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., chunk: _Optional[_Union[SampleChunk, _Mapping]] = ..., window_row_count: _Optional[int] = ..., step_row_count: _Optional[int] = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("edges", "summary", "model", "table", "failure", "window")
    EDGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    edges: EdgeBatch
    summary: Summary
    model: ModelBatch
    table: TableBatch
    failure: Failure
    window: Window
    def __init__(self, edges: _Optional[_Union[EdgeBatch, _Mapping]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ..., model: _Optional[_Union[ModelBatch, _Mapping]] = ..., table: _Optional[_Union[TableBatch, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., window: _Optional[_Union[Window, _Mapping]] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("start_row", "end_row", "appeared", "vanished")
    START_ROW_FIELD_NUMBER: _ClassVar[int]
    END_ROW_FIELD_NUMBER: _ClassVar[int]
    APPEARED_FIELD_NUMBER: _ClassVar[int]
    VANISHED_FIELD_NUMBER: _ClassVar[int]
    start_row: int
    end_row: int
    appeared: _containers.RepeatedCompositeFieldContainer[Pair]
    vanished: _containers.RepeatedCompositeFieldContainer[Pair]
    def __init__(self, start_row: _Optional[int] = ..., end_row: _Optional[int] = ..., appeared: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ..., vanished: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ...) -> None: ...

class CompareRequest(_message.Message):
    __slots__ = ("header", "chunk")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    header: Header
    chunk: SampleChunk
    def __init__(self, header: _Optional[_Union[Header, _Mapping]] = ..., chunk: _Optional[_Union[SampleChunk, _Mapping]] = ...) -> None: ...

class CompareResponse(_message.Message):
    __slots__ = ("progress", "edges", "summary")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    EDGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    edges: EdgeBatch
    summary: Summary
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., edges: _Optional[_Union[EdgeBatch, _Mapping]] = ..., summary: _Optional[_Union[Summary, _Mapping]] = ...) -> None: ...

class Header(_message.Message):
    __slots__ = ("variables", "categories", "series_labels", "engine", "options", "row_count")
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    CATEGORIES_FIELD_NUMBER: _ClassVar[int]
    SERIES_LABELS_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    variables: _containers.RepeatedScalarFieldContainer[str]
    categories: _containers.RepeatedCompositeFieldContainer[Categories]
    series_labels: _containers.RepeatedScalarFieldContainer[str]
    engine: Engine
    options: Options
    row_count: int
    def __init__(self, variables: _Optional[_Iterable[str]] = ..., categories: _Optional[_Iterable[_Union[Categories, _Mapping]]] = ..., series_labels: _Optional[_Iterable[str]] = ..., engine: _Optional[_Union[Engine, _Mapping]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., row_count: _Optional[int] = ...) -> None: ...

class Categories(_message.Message):
    __slots__ = ("variable", "levels", "ordered")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    ORDERED_FIELD_NUMBER: _ClassVar[int]
    variable: str
    levels: _containers.RepeatedScalarFieldContainer[str]
    ordered: bool
    def __init__(self, variable: _Optional[str] = ..., levels: _Optional[_Iterable[str]] = ..., ordered: bool = ...) -> None: ...

class SampleChunk(_message.Message):
    __slots__ = ("values", "times", "series")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    SERIES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    times: _containers.RepeatedScalarFieldContainer[float]
    series: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, values: _Optional[_Iterable[float]] = ..., times: _Optional[_Iterable[float]] = ..., series: _Optional[_Iterable[int]] = ...) -> None: ...

class Engine(_message.Message):
    __slots__ = ("auto", "granger", "dbn", "fmodel", "miic", "consensus")
    AUTO_FIELD_NUMBER: _ClassVar[int]
    GRANGER_FIELD_NUMBER: _ClassVar[int]
    DBN_FIELD_NUMBER: _ClassVar[int]
    FMODEL_FIELD_NUMBER: _ClassVar[int]
    MIIC_FIELD_NUMBER: _ClassVar[int]
    CONSENSUS_FIELD_NUMBER: _ClassVar[int]
    auto: Auto
    granger: Granger
    dbn: Dbn
    fmodel: FModel
    miic: Miic
    consensus: Consensus
    def __init__(self, auto: _Optional[_Union[Auto, _Mapping]] = ..., granger: _Optional[_Union[Granger, _Mapping]] = ..., dbn: _Optional[_Union[Dbn, _Mapping]] = ..., fmodel: _Optional[_Union[FModel, _Mapping]] = ..., miic: _Optional[_Union[Miic, _Mapping]] = ..., consensus: _Optional[_Union[Consensus, _Mapping]] = ...) -> None: ...

class Auto(_message.Message):
    __slots__ = ("rows",)
    class Rows(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        ROWS_UNSPECIFIED: _ClassVar[Auto.Rows]
        ROWS_STEPS: _ClassVar[Auto.Rows]
        ROWS_SAMPLES: _ClassVar[Auto.Rows]
    ROWS_UNSPECIFIED: Auto.Rows
    ROWS_STEPS: Auto.Rows
    ROWS_SAMPLES: Auto.Rows
    ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: Auto.Rows
    def __init__(self, rows: _Optional[_Union[Auto.Rows, str]] = ...) -> None: ...

class Granger(_message.Message):
    __slots__ = ("lags", "method", "textbook", "penalty", "bootstrap", "frequencies")
    class Method(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        METHOD_UNSPECIFIED: _ClassVar[Granger.Method]
        METHOD_CONDITIONAL: _ClassVar[Granger.Method]
        METHOD_PAIRWISE: _ClassVar[Granger.Method]
        METHOD_LASSO: _ClassVar[Granger.Method]
        METHOD_ELASTIC_NET: _ClassVar[Granger.Method]
        METHOD_KERNEL: _ClassVar[Granger.Method]
    METHOD_UNSPECIFIED: Granger.Method
    METHOD_CONDITIONAL: Granger.Method
    METHOD_PAIRWISE: Granger.Method
    METHOD_LASSO: Granger.Method
    METHOD_ELASTIC_NET: Granger.Method
    METHOD_KERNEL: Granger.Method
    LAGS_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    TEXTBOOK_FIELD_NUMBER: _ClassVar[int]
    PENALTY_FIELD_NUMBER: _ClassVar[int]
    BOOTSTRAP_FIELD_NUMBER: _ClassVar[int]
    FREQUENCIES_FIELD_NUMBER: _ClassVar[int]
    lags: int
    method: Granger.Method
    textbook: bool
    penalty: float
    bootstrap: int
    frequencies: int
    def __init__(self, lags: _Optional[int] = ..., method: _Optional[_Union[Granger.Method, str]] = ..., textbook: bool = ..., penalty: _Optional[float] = ..., bootstrap: _Optional[int] = ..., frequencies: _Optional[int] = ...) -> None: ...

class Dbn(_message.Message):
    __slots__ = ("lags", "prior", "hubs", "levels", "parameters", "model", "power", "stimulus", "decay", "measurement_noise", "offsets", "intervals")
    class Model(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        MODEL_UNSPECIFIED: _ClassVar[Dbn.Model]
        MODEL_LINEAR: _ClassVar[Dbn.Model]
        MODEL_NONLINEAR: _ClassVar[Dbn.Model]
        MODEL_DISCRETE: _ClassVar[Dbn.Model]
    MODEL_UNSPECIFIED: Dbn.Model
    MODEL_LINEAR: Dbn.Model
    MODEL_NONLINEAR: Dbn.Model
    MODEL_DISCRETE: Dbn.Model
    LAGS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    HUBS_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    POWER_FIELD_NUMBER: _ClassVar[int]
    STIMULUS_FIELD_NUMBER: _ClassVar[int]
    DECAY_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENT_NOISE_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    INTERVALS_FIELD_NUMBER: _ClassVar[int]
    lags: int
    prior: _containers.RepeatedCompositeFieldContainer[PriorEdge]
    hubs: bool
    levels: int
    parameters: bool
    model: Dbn.Model
    power: float
    stimulus: float
    decay: float
    measurement_noise: bool
    offsets: bool
    intervals: bool
    def __init__(self, lags: _Optional[int] = ..., prior: _Optional[_Iterable[_Union[PriorEdge, _Mapping]]] = ..., hubs: bool = ..., levels: _Optional[int] = ..., parameters: bool = ..., model: _Optional[_Union[Dbn.Model, str]] = ..., power: _Optional[float] = ..., stimulus: _Optional[float] = ..., decay: _Optional[float] = ..., measurement_noise: bool = ..., offsets: bool = ..., intervals: bool = ...) -> None: ...

class FModel(_message.Message):
    __slots__ = ("lags", "prior", "hubs", "levels", "parameters")
    LAGS_FIELD_NUMBER: _ClassVar[int]
    PRIOR_FIELD_NUMBER: _ClassVar[int]
    HUBS_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    lags: int
    prior: _containers.RepeatedCompositeFieldContainer[PriorEdge]
    hubs: bool
    levels: int
    parameters: bool
    def __init__(self, lags: _Optional[int] = ..., prior: _Optional[_Iterable[_Union[PriorEdge, _Mapping]]] = ..., hubs: bool = ..., levels: _Optional[int] = ..., parameters: bool = ...) -> None: ...

class Miic(_message.Message):
    __slots__ = ("complexity", "effective_samples", "estimate_effective_samples", "weights", "orient", "propagate", "latent", "orientation_threshold", "shuffles", "cut_threshold", "consistency", "contextual", "consequences", "discrete", "temporal", "lags", "lag_step", "moving_average")
    class Complexity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        COMPLEXITY_UNSPECIFIED: _ClassVar[Miic.Complexity]
        COMPLEXITY_NML: _ClassVar[Miic.Complexity]
        COMPLEXITY_MDL: _ClassVar[Miic.Complexity]
    COMPLEXITY_UNSPECIFIED: Miic.Complexity
    COMPLEXITY_NML: Miic.Complexity
    COMPLEXITY_MDL: Miic.Complexity
    class Latent(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        LATENT_UNSPECIFIED: _ClassVar[Miic.Latent]
        LATENT_NONE: _ClassVar[Miic.Latent]
        LATENT_ORIENTATION: _ClassVar[Miic.Latent]
        LATENT_FULL: _ClassVar[Miic.Latent]
    LATENT_UNSPECIFIED: Miic.Latent
    LATENT_NONE: Miic.Latent
    LATENT_ORIENTATION: Miic.Latent
    LATENT_FULL: Miic.Latent
    class Consistency(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        CONSISTENCY_UNSPECIFIED: _ClassVar[Miic.Consistency]
        CONSISTENCY_NONE: _ClassVar[Miic.Consistency]
        CONSISTENCY_SKELETON: _ClassVar[Miic.Consistency]
        CONSISTENCY_ORIENTATION: _ClassVar[Miic.Consistency]
    CONSISTENCY_UNSPECIFIED: Miic.Consistency
    CONSISTENCY_NONE: Miic.Consistency
    CONSISTENCY_SKELETON: Miic.Consistency
    CONSISTENCY_ORIENTATION: Miic.Consistency
    COMPLEXITY_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    ESTIMATE_EFFECTIVE_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    ORIENT_FIELD_NUMBER: _ClassVar[int]
    PROPAGATE_FIELD_NUMBER: _ClassVar[int]
    LATENT_FIELD_NUMBER: _ClassVar[int]
    ORIENTATION_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SHUFFLES_FIELD_NUMBER: _ClassVar[int]
    CUT_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    CONTEXTUAL_FIELD_NUMBER: _ClassVar[int]
    CONSEQUENCES_FIELD_NUMBER: _ClassVar[int]
    DISCRETE_FIELD_NUMBER: _ClassVar[int]
    TEMPORAL_FIELD_NUMBER: _ClassVar[int]
    LAGS_FIELD_NUMBER: _ClassVar[int]
    LAG_STEP_FIELD_NUMBER: _ClassVar[int]
    MOVING_AVERAGE_FIELD_NUMBER: _ClassVar[int]
    complexity: Miic.Complexity
    effective_samples: float
    estimate_effective_samples: bool
    weights: str
    orient: bool
    propagate: bool
    latent: Miic.Latent
    orientation_threshold: float
    shuffles: int
    cut_threshold: float
    consistency: Miic.Consistency
    contextual: _containers.RepeatedScalarFieldContainer[str]
    consequences: _containers.RepeatedScalarFieldContainer[str]
    discrete: _containers.RepeatedScalarFieldContainer[str]
    temporal: bool
    lags: int
    lag_step: int
    moving_average: int
    def __init__(self, complexity: _Optional[_Union[Miic.Complexity, str]] = ..., effective_samples: _Optional[float] = ..., estimate_effective_samples: bool = ..., weights: _Optional[str] = ..., orient: bool = ..., propagate: bool = ..., latent: _Optional[_Union[Miic.Latent, str]] = ..., orientation_threshold: _Optional[float] = ..., shuffles: _Optional[int] = ..., cut_threshold: _Optional[float] = ..., consistency: _Optional[_Union[Miic.Consistency, str]] = ..., contextual: _Optional[_Iterable[str]] = ..., consequences: _Optional[_Iterable[str]] = ..., discrete: _Optional[_Iterable[str]] = ..., temporal: bool = ..., lags: _Optional[int] = ..., lag_step: _Optional[int] = ..., moving_average: _Optional[int] = ...) -> None: ...

class Consensus(_message.Message):
    __slots__ = ("engines",)
    ENGINES_FIELD_NUMBER: _ClassVar[int]
    engines: _containers.RepeatedCompositeFieldContainer[Engine]
    def __init__(self, engines: _Optional[_Iterable[_Union[Engine, _Mapping]]] = ...) -> None: ...

class PriorEdge(_message.Message):
    __slots__ = ("source", "target", "probability")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    probability: float
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., probability: _Optional[float] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("fdr", "regulators", "targets", "forbidden", "all_pairs", "top", "seed", "resamples", "candidates")
    FDR_FIELD_NUMBER: _ClassVar[int]
    REGULATORS_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    FORBIDDEN_FIELD_NUMBER: _ClassVar[int]
    ALL_PAIRS_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    RESAMPLES_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    fdr: float
    regulators: _containers.RepeatedScalarFieldContainer[str]
    targets: _containers.RepeatedScalarFieldContainer[str]
    forbidden: _containers.RepeatedCompositeFieldContainer[Pair]
    all_pairs: bool
    top: int
    seed: int
    resamples: int
    candidates: int
    def __init__(self, fdr: _Optional[float] = ..., regulators: _Optional[_Iterable[str]] = ..., targets: _Optional[_Iterable[str]] = ..., forbidden: _Optional[_Iterable[_Union[Pair, _Mapping]]] = ..., all_pairs: bool = ..., top: _Optional[int] = ..., seed: _Optional[int] = ..., resamples: _Optional[int] = ..., candidates: _Optional[int] = ...) -> None: ...

class Pair(_message.Message):
    __slots__ = ("source", "target")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("stage", "done_count", "total_count")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    DONE_COUNT_FIELD_NUMBER: _ClassVar[int]
    TOTAL_COUNT_FIELD_NUMBER: _ClassVar[int]
    stage: str
    done_count: int
    total_count: int
    def __init__(self, stage: _Optional[str] = ..., done_count: _Optional[int] = ..., total_count: _Optional[int] = ...) -> None: ...

class EdgeBatch(_message.Message):
    __slots__ = ("source", "target", "kind", "lag", "sign", "weight", "score", "confidence", "selected", "extra")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    LAG_FIELD_NUMBER: _ClassVar[int]
    SIGN_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SELECTED_FIELD_NUMBER: _ClassVar[int]
    EXTRA_FIELD_NUMBER: _ClassVar[int]
    source: _containers.RepeatedScalarFieldContainer[int]
    target: _containers.RepeatedScalarFieldContainer[int]
    kind: _containers.RepeatedScalarFieldContainer[EdgeKind]
    lag: _containers.RepeatedScalarFieldContainer[int]
    sign: _containers.RepeatedScalarFieldContainer[int]
    weight: _containers.RepeatedScalarFieldContainer[float]
    score: _containers.RepeatedScalarFieldContainer[float]
    confidence: _containers.RepeatedScalarFieldContainer[float]
    selected: _containers.RepeatedScalarFieldContainer[bool]
    extra: _containers.RepeatedCompositeFieldContainer[Column]
    def __init__(self, source: _Optional[_Iterable[int]] = ..., target: _Optional[_Iterable[int]] = ..., kind: _Optional[_Iterable[_Union[EdgeKind, str]]] = ..., lag: _Optional[_Iterable[int]] = ..., sign: _Optional[_Iterable[int]] = ..., weight: _Optional[_Iterable[float]] = ..., score: _Optional[_Iterable[float]] = ..., confidence: _Optional[_Iterable[float]] = ..., selected: _Optional[_Iterable[bool]] = ..., extra: _Optional[_Iterable[_Union[Column, _Mapping]]] = ...) -> None: ...

class TableBatch(_message.Message):
    __slots__ = ("name", "columns")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    name: str
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    def __init__(self, name: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("name", "type", "numbers", "integers", "flags", "texts")
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        TYPE_UNSPECIFIED: _ClassVar[Column.Type]
        TYPE_NUMBERS: _ClassVar[Column.Type]
        TYPE_INTEGERS: _ClassVar[Column.Type]
        TYPE_FLAGS: _ClassVar[Column.Type]
        TYPE_TEXTS: _ClassVar[Column.Type]
    TYPE_UNSPECIFIED: Column.Type
    TYPE_NUMBERS: Column.Type
    TYPE_INTEGERS: Column.Type
    TYPE_FLAGS: Column.Type
    TYPE_TEXTS: Column.Type
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    INTEGERS_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: Column.Type
    numbers: _containers.RepeatedScalarFieldContainer[float]
    integers: _containers.RepeatedScalarFieldContainer[int]
    flags: _containers.RepeatedScalarFieldContainer[bool]
    texts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., type: _Optional[_Union[Column.Type, str]] = ..., numbers: _Optional[_Iterable[float]] = ..., integers: _Optional[_Iterable[int]] = ..., flags: _Optional[_Iterable[bool]] = ..., texts: _Optional[_Iterable[str]] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ("variables", "edge_count", "engine", "notes", "version", "model", "tables")
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    EDGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    variables: _containers.RepeatedScalarFieldContainer[str]
    edge_count: int
    engine: Engine
    notes: _containers.RepeatedCompositeFieldContainer[Note]
    version: str
    model: ModelSummary
    tables: _containers.RepeatedCompositeFieldContainer[TableSummary]
    def __init__(self, variables: _Optional[_Iterable[str]] = ..., edge_count: _Optional[int] = ..., engine: _Optional[_Union[Engine, _Mapping]] = ..., notes: _Optional[_Iterable[_Union[Note, _Mapping]]] = ..., version: _Optional[str] = ..., model: _Optional[_Union[ModelSummary, _Mapping]] = ..., tables: _Optional[_Iterable[_Union[TableSummary, _Mapping]]] = ...) -> None: ...

class TableSummary(_message.Message):
    __slots__ = ("name", "row_count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    row_count: int
    def __init__(self, name: _Optional[str] = ..., row_count: _Optional[int] = ...) -> None: ...

class ModelSummary(_message.Message):
    __slots__ = ("variable_count", "target_count", "steps")
    VARIABLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    TARGET_COUNT_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    variable_count: int
    target_count: int
    steps: StepRange
    def __init__(self, variable_count: _Optional[int] = ..., target_count: _Optional[int] = ..., steps: _Optional[_Union[StepRange, _Mapping]] = ...) -> None: ...

class StepRange(_message.Message):
    __slots__ = ("shortest", "longest")
    SHORTEST_FIELD_NUMBER: _ClassVar[int]
    LONGEST_FIELD_NUMBER: _ClassVar[int]
    shortest: float
    longest: float
    def __init__(self, shortest: _Optional[float] = ..., longest: _Optional[float] = ...) -> None: ...

class ModelBatch(_message.Message):
    __slots__ = ("scales", "regressions", "levels", "tables")
    SCALES_FIELD_NUMBER: _ClassVar[int]
    REGRESSIONS_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    scales: _containers.RepeatedCompositeFieldContainer[Scale]
    regressions: _containers.RepeatedCompositeFieldContainer[Regression]
    levels: _containers.RepeatedCompositeFieldContainer[Levels]
    tables: _containers.RepeatedCompositeFieldContainer[ProbabilityTable]
    def __init__(self, scales: _Optional[_Iterable[_Union[Scale, _Mapping]]] = ..., regressions: _Optional[_Iterable[_Union[Regression, _Mapping]]] = ..., levels: _Optional[_Iterable[_Union[Levels, _Mapping]]] = ..., tables: _Optional[_Iterable[_Union[ProbabilityTable, _Mapping]]] = ...) -> None: ...

class LaggedVariable(_message.Message):
    __slots__ = ("variable", "lag")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    LAG_FIELD_NUMBER: _ClassVar[int]
    variable: str
    lag: int
    def __init__(self, variable: _Optional[str] = ..., lag: _Optional[int] = ...) -> None: ...

class Scale(_message.Message):
    __slots__ = ("variable", "labels", "centres", "width", "means", "deviations")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    CENTRES_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    MEANS_FIELD_NUMBER: _ClassVar[int]
    DEVIATIONS_FIELD_NUMBER: _ClassVar[int]
    variable: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    centres: _containers.RepeatedScalarFieldContainer[float]
    width: float
    means: _containers.RepeatedScalarFieldContainer[float]
    deviations: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, variable: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ..., centres: _Optional[_Iterable[float]] = ..., width: _Optional[float] = ..., means: _Optional[_Iterable[float]] = ..., deviations: _Optional[_Iterable[float]] = ...) -> None: ...

class Regression(_message.Message):
    __slots__ = ("target", "inputs", "intercept", "coefficients", "radial", "noise")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    INTERCEPT_FIELD_NUMBER: _ClassVar[int]
    COEFFICIENTS_FIELD_NUMBER: _ClassVar[int]
    RADIAL_FIELD_NUMBER: _ClassVar[int]
    NOISE_FIELD_NUMBER: _ClassVar[int]
    target: str
    inputs: _containers.RepeatedCompositeFieldContainer[LaggedVariable]
    intercept: float
    coefficients: _containers.RepeatedScalarFieldContainer[float]
    radial: _containers.RepeatedScalarFieldContainer[float]
    noise: float
    def __init__(self, target: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[LaggedVariable, _Mapping]]] = ..., intercept: _Optional[float] = ..., coefficients: _Optional[_Iterable[float]] = ..., radial: _Optional[_Iterable[float]] = ..., noise: _Optional[float] = ...) -> None: ...

class Levels(_message.Message):
    __slots__ = ("variable", "labels", "cuts", "medians", "shares")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    CUTS_FIELD_NUMBER: _ClassVar[int]
    MEDIANS_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    variable: str
    labels: _containers.RepeatedScalarFieldContainer[str]
    cuts: _containers.RepeatedScalarFieldContainer[float]
    medians: _containers.RepeatedScalarFieldContainer[float]
    shares: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, variable: _Optional[str] = ..., labels: _Optional[_Iterable[str]] = ..., cuts: _Optional[_Iterable[float]] = ..., medians: _Optional[_Iterable[float]] = ..., shares: _Optional[_Iterable[float]] = ...) -> None: ...

class ProbabilityTable(_message.Message):
    __slots__ = ("target", "inputs", "causes", "probabilities")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    CAUSES_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    target: str
    inputs: _containers.RepeatedCompositeFieldContainer[LaggedVariable]
    causes: _containers.RepeatedCompositeFieldContainer[Cause]
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, target: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[LaggedVariable, _Mapping]]] = ..., causes: _Optional[_Iterable[_Union[Cause, _Mapping]]] = ..., probabilities: _Optional[_Iterable[float]] = ...) -> None: ...

class Cause(_message.Message):
    __slots__ = ("input", "votes")
    INPUT_FIELD_NUMBER: _ClassVar[int]
    VOTES_FIELD_NUMBER: _ClassVar[int]
    input: LaggedVariable
    votes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, input: _Optional[_Union[LaggedVariable, _Mapping]] = ..., votes: _Optional[_Iterable[int]] = ...) -> None: ...

class Note(_message.Message):
    __slots__ = ("code", "text")
    CODE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    code: str
    text: str
    def __init__(self, code: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("version", "engines", "limits", "core_count")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ENGINES_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    CORE_COUNT_FIELD_NUMBER: _ClassVar[int]
    version: str
    engines: _containers.RepeatedScalarFieldContainer[str]
    limits: Limits
    core_count: int
    def __init__(self, version: _Optional[str] = ..., engines: _Optional[_Iterable[str]] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., core_count: _Optional[int] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("max_cell_count", "max_variable_count", "max_message_bytes", "max_lag_count", "max_resample_count", "max_job_bytes", "max_queued_count", "max_open_call_count", "max_stall_seconds")
    MAX_CELL_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_VARIABLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_MESSAGE_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_LAG_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_RESAMPLE_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_JOB_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_QUEUED_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_OPEN_CALL_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_STALL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    max_cell_count: int
    max_variable_count: int
    max_message_bytes: int
    max_lag_count: int
    max_resample_count: int
    max_job_bytes: int
    max_queued_count: int
    max_open_call_count: int
    max_stall_seconds: float
    def __init__(self, max_cell_count: _Optional[int] = ..., max_variable_count: _Optional[int] = ..., max_message_bytes: _Optional[int] = ..., max_lag_count: _Optional[int] = ..., max_resample_count: _Optional[int] = ..., max_job_bytes: _Optional[int] = ..., max_queued_count: _Optional[int] = ..., max_open_call_count: _Optional[int] = ..., max_stall_seconds: _Optional[float] = ...) -> None: ...
