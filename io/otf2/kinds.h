/* Every kind of OTF2 record, listed once. The lists yield libotf2's callbacks for definitions
 * (definitions.c), the calls to its writers (export/encode.c), the stored labels, and the
 * signatures by which records are decoded, checked and renumbered. Files hold indices into them, so
 * they only grow at their ends.
 *
 * K is a record of fixed length, with its fields in libotf2's order. V ends in an array: the field
 * before Each is its length, and those after make one element. */
#ifndef TSW_IO_OTF2_KINDS_H
#define TSW_IO_OTF2_KINDS_H

// clang-format off
/* What a field can refer to. As far as LocationGroup, this is the order of OTF2's value types. */
#define TSW_OTF2_REFERENCES(R)                                                                   \
    R(String) R(Attribute) R(Location) R(Region) R(Group) R(Metric) R(Comm) R(Parameter)         \
    R(RmaWin) R(SourceCodeLocation) R(CallingContext) R(InterruptGenerator) R(IoFile)            \
    R(IoHandle) R(LocationGroup) R(SystemTreeNode) R(Callsite) R(Callpath) R(MetricMember)       \
    R(CartDimension) R(CartTopology) R(IoParadigm)

/* Name, label, the byte that marks it in a file, fields. */
#define TSW_OTF2_EVENT_KINDS(K, V) TSW_OTF2_3_0_EVENT_KINDS(K, V) TSW_OTF2_3_2_EVENT_KINDS(K)

#define TSW_OTF2_3_0_EVENT_KINDS(K, V)                                                           \
    K(BufferFlush, "buffer_flush", 10, U64)                                                      \
    K(MeasurementOnOff, "measurement_on_off", 11, U8)                                            \
    K(Enter, "enter", 12, Region)                                                                \
    K(Leave, "leave", 13, Region)                                                                \
    K(MpiSend, "mpi_send", 14, U32, Comm, U32, U64)                                              \
    K(MpiIsend, "mpi_isend", 15, U32, Comm, U32, U64, U64)                                       \
    K(MpiIsendComplete, "mpi_isend_complete", 16, U64)                                           \
    K(MpiIrecvRequest, "mpi_irecv_request", 17, U64)                                             \
    K(MpiRecv, "mpi_recv", 18, U32, Comm, U32, U64)                                              \
    K(MpiIrecv, "mpi_irecv", 19, U32, Comm, U32, U64, U64)                                       \
    K(MpiRequestTest, "mpi_request_test", 20, U64)                                               \
    K(MpiRequestCancelled, "mpi_request_cancelled", 21, U64)                                     \
    K(MpiCollectiveBegin, "mpi_collective_begin", 22)                                            \
    K(MpiCollectiveEnd, "mpi_collective_end", 23, U8, Comm, U32, U64, U64)                       \
    K(OmpFork, "omp_fork", 24, U32)                                                              \
    K(OmpJoin, "omp_join", 25)                                                                   \
    K(OmpAcquireLock, "omp_acquire_lock", 26, U32, U32)                                          \
    K(OmpReleaseLock, "omp_release_lock", 27, U32, U32)                                          \
    K(OmpTaskCreate, "omp_task_create", 28, U64)                                                 \
    K(OmpTaskSwitch, "omp_task_switch", 29, U64)                                                 \
    K(OmpTaskComplete, "omp_task_complete", 30, U64)                                             \
    V(Metric, "metric", 31, Metric, U8, Each, Type, U64)                                         \
    K(ParameterString, "parameter_string", 32, Parameter, String)                                \
    K(ParameterInt, "parameter_int", 33, Parameter, I64)                                         \
    K(ParameterUnsignedInt, "parameter_unsigned_int", 34, Parameter, U64)                        \
    K(RmaWinCreate, "rma_win_create", 35, RmaWin)                                                \
    K(RmaWinDestroy, "rma_win_destroy", 36, RmaWin)                                              \
    K(RmaCollectiveBegin, "rma_collective_begin", 37)                                            \
    K(RmaCollectiveEnd, "rma_collective_end", 38, U8, U32, RmaWin, U32, U64, U64)                \
    K(RmaGroupSync, "rma_group_sync", 39, U32, RmaWin, Group)                                    \
    K(RmaRequestLock, "rma_request_lock", 40, RmaWin, U32, U64, U8)                              \
    K(RmaAcquireLock, "rma_acquire_lock", 41, RmaWin, U32, U64, U8)                              \
    K(RmaTryLock, "rma_try_lock", 42, RmaWin, U32, U64, U8)                                      \
    K(RmaReleaseLock, "rma_release_lock", 43, RmaWin, U32, U64)                                  \
    K(RmaSync, "rma_sync", 44, RmaWin, U32, U8)                                                  \
    K(RmaWaitChange, "rma_wait_change", 45, RmaWin)                                              \
    K(RmaPut, "rma_put", 46, RmaWin, U32, U64, U64)                                              \
    K(RmaGet, "rma_get", 47, RmaWin, U32, U64, U64)                                              \
    K(RmaAtomic, "rma_atomic", 48, RmaWin, U32, U8, U64, U64, U64)                               \
    K(RmaOpCompleteBlocking, "rma_op_complete_blocking", 49, RmaWin, U64)                        \
    K(RmaOpCompleteNonBlocking, "rma_op_complete_non_blocking", 50, RmaWin, U64)                 \
    K(RmaOpTest, "rma_op_test", 51, RmaWin, U64)                                                 \
    K(RmaOpCompleteRemote, "rma_op_complete_remote", 52, RmaWin, U64)                            \
    K(ThreadFork, "thread_fork", 53, U8, U32)                                                    \
    K(ThreadJoin, "thread_join", 54, U8)                                                         \
    K(ThreadTeamBegin, "thread_team_begin", 55, Comm)                                            \
    K(ThreadTeamEnd, "thread_team_end", 56, Comm)                                                \
    K(ThreadAcquireLock, "thread_acquire_lock", 57, U8, U32, U32)                                \
    K(ThreadReleaseLock, "thread_release_lock", 58, U8, U32, U32)                                \
    K(ThreadTaskCreate, "thread_task_create", 59, Comm, U32, U32)                                \
    K(ThreadTaskSwitch, "thread_task_switch", 60, Comm, U32, U32)                                \
    K(ThreadTaskComplete, "thread_task_complete", 61, Comm, U32, U32)                            \
    K(ThreadCreate, "thread_create", 62, Comm, U64)                                              \
    K(ThreadBegin, "thread_begin", 63, Comm, U64)                                                \
    K(ThreadWait, "thread_wait", 64, Comm, U64)                                                  \
    K(ThreadEnd, "thread_end", 65, Comm, U64)                                                    \
    K(CallingContextEnter, "calling_context_enter", 66, CallingContext, U32)                     \
    K(CallingContextLeave, "calling_context_leave", 67, CallingContext)                          \
    K(CallingContextSample, "calling_context_sample", 68,                                        \
      CallingContext, U32, InterruptGenerator)                                                   \
    K(IoCreateHandle, "io_create_handle", 69, IoHandle, U8, U32, U32)                            \
    K(IoDestroyHandle, "io_destroy_handle", 70, IoHandle)                                        \
    K(IoDuplicateHandle, "io_duplicate_handle", 71, IoHandle, IoHandle, U32)                     \
    K(IoSeek, "io_seek", 72, IoHandle, I64, U8, U64)                                             \
    K(IoChangeStatusFlags, "io_change_status_flags", 73, IoHandle, U32)                          \
    K(IoDeleteFile, "io_delete_file", 74, IoParadigm, IoFile)                                    \
    K(IoOperationBegin, "io_operation_begin", 75, IoHandle, U8, U32, U64, U64)                   \
    K(IoOperationTest, "io_operation_test", 76, IoHandle, U64)                                   \
    K(IoOperationIssued, "io_operation_issued", 77, IoHandle, U64)                               \
    K(IoOperationComplete, "io_operation_complete", 78, IoHandle, U64, U64)                      \
    K(IoOperationCancelled, "io_operation_cancelled", 79, IoHandle, U64)                         \
    K(IoAcquireLock, "io_acquire_lock", 80, IoHandle, U8)                                        \
    K(IoReleaseLock, "io_release_lock", 81, IoHandle, U8)                                        \
    K(IoTryLock, "io_try_lock", 82, IoHandle, U8)                                                \
    V(ProgramBegin, "program_begin", 83, String, U32, Each, String)                              \
    K(ProgramEnd, "program_end", 84, I64)                                                        \
    K(NonBlockingCollectiveRequest, "non_blocking_collective_request", 85, U64)                  \
    K(NonBlockingCollectiveComplete, "non_blocking_collective_complete", 86,                     \
      U8, Comm, U32, U64, U64, U64)                                                              \
    K(CommCreate, "comm_create", 87, Comm)                                                       \
    K(CommDestroy, "comm_destroy", 88, Comm)

/* MpiProbe has the sender, communicator, tag and an id for the message, which is undefined unless
 * the probe takes the message. MpiMrecv has that id and the length; MpiImrecvRequest that id and
 * the request's; MpiImrecv the request's id and the length. */
#define TSW_OTF2_3_2_EVENT_KINDS(K)                                                              \
    K(MpiProbe, "mpi_probe", 89, U32, Comm, U32, U64)                                            \
    K(MpiMrecv, "mpi_mrecv", 90, U64, U64)                                                       \
    K(MpiImrecvRequest, "mpi_imrecv_request", 91, U64, U64)                                      \
    K(MpiImrecv, "mpi_imrecv", 92, U64, U64)

/* Name, label, whether the first field is its own id, fields. A string's array is empty unless the
 * string is not UTF-8, which the string pool cannot hold. */
#define TSW_OTF2_DEFINITION_KINDS(K, V)                                                          \
    K(ClockProperties, "clock_properties", false, U64, U64, U64, U64)                            \
    K(Paradigm, "paradigm", false, U8, String, U8)                                               \
    K(ParadigmProperty, "paradigm_property", false, U8, U8, Type, Value)                         \
    V(IoParadigm, "io_paradigm", true,                                                           \
      IoParadigm, String, String, U8, U32, U8, Each, U8, Type, Value)                            \
    V(String, "string", true, String, U32, Each, U8)                                             \
    K(Attribute, "attribute", true, Attribute, String, String, U8)                               \
    K(SystemTreeNode, "system_tree_node", true, SystemTreeNode, String, String, SystemTreeNode)  \
    K(LocationGroup, "location_group", true,                                                     \
      LocationGroup, String, U8, SystemTreeNode, LocationGroup)                                  \
    K(Location, "location", true, Location, String, U8, U64, LocationGroup)                      \
    K(Region, "region", true, Region, String, String, String, U8, U8, U32, String, U32, U32)     \
    K(Callsite, "callsite", true, Callsite, String, U32, Region, Region)                         \
    K(Callpath, "callpath", true, Callpath, Callpath, Region)                                    \
    V(Group, "group", true, Group, String, U8, U8, U32, U32, Each, U64)                          \
    K(MetricMember, "metric_member", true,                                                       \
      MetricMember, String, String, U8, U8, U8, U8, I64, String)                                 \
    V(MetricClass, "metric_class", true, Metric, U8, U8, U8, Each, MetricMember)                 \
    K(MetricInstance, "metric_instance", true, Metric, Metric, Location, U8, U64)                \
    K(Comm, "comm", true, Comm, String, Group, Comm, U32)                                        \
    K(Parameter, "parameter", true, Parameter, String, U8)                                       \
    K(RmaWin, "rma_win", true, RmaWin, String, Comm, U32)                                        \
    K(MetricClassRecorder, "metric_class_recorder", false, Metric, Location)                     \
    K(SystemTreeNodeProperty, "system_tree_node_property", false,                                \
      SystemTreeNode, String, Type, Value)                                                       \
    K(SystemTreeNodeDomain, "system_tree_node_domain", false, SystemTreeNode, U8)                \
    K(LocationGroupProperty, "location_group_property", false,                                   \
      LocationGroup, String, Type, Value)                                                        \
    K(LocationProperty, "location_property", false, Location, String, Type, Value)               \
    K(CartDimension, "cart_dimension", true, CartDimension, String, U32, U8)                     \
    V(CartTopology, "cart_topology", true, CartTopology, String, Comm, U8, Each, CartDimension)  \
    V(CartCoordinate, "cart_coordinate", false, CartTopology, U32, U8, Each, U32)                \
    K(SourceCodeLocation, "source_code_location", true, SourceCodeLocation, String, U32)         \
    K(CallingContext, "calling_context", true,                                                   \
      CallingContext, Region, SourceCodeLocation, CallingContext)                                \
    K(CallingContextProperty, "calling_context_property", false,                                 \
      CallingContext, String, Type, Value)                                                       \
    K(InterruptGenerator, "interrupt_generator", true,                                           \
      InterruptGenerator, String, U8, U8, I64, U64)                                              \
    K(IoFileProperty, "io_file_property", false, IoFile, String, Type, Value)                    \
    K(IoRegularFile, "io_regular_file", true, IoFile, String, SystemTreeNode)                    \
    K(IoDirectory, "io_directory", true, IoFile, String, SystemTreeNode)                         \
    K(IoHandle, "io_handle", true, IoHandle, String, IoFile, IoParadigm, U32, Comm, IoHandle)    \
    K(IoPreCreatedHandleState, "io_pre_created_handle_state", false, IoHandle, U8, U32)          \
    K(CallpathParameter, "callpath_parameter", false, Callpath, Parameter, Type, Value)          \
    K(InterComm, "inter_comm", true, Comm, String, Group, Group, Comm, U32)

/* TSW_EACH_FIELD(M, A, B) is M(A, 0) M(B, 1). */
#define TSW_EACH_0(M, ...)
#define TSW_EACH_1(M, a) M(a, 0)
#define TSW_EACH_2(M, a, b) TSW_EACH_1(M, a) M(b, 1)
#define TSW_EACH_3(M, a, b, c) TSW_EACH_2(M, a, b) M(c, 2)
#define TSW_EACH_4(M, a, b, c, d) TSW_EACH_3(M, a, b, c) M(d, 3)
#define TSW_EACH_5(M, a, b, c, d, e) TSW_EACH_4(M, a, b, c, d) M(e, 4)
#define TSW_EACH_6(M, a, b, c, d, e, f) TSW_EACH_5(M, a, b, c, d, e) M(f, 5)
#define TSW_EACH_7(M, a, b, c, d, e, f, g) TSW_EACH_6(M, a, b, c, d, e, f) M(g, 6)
#define TSW_EACH_8(M, a, b, c, d, e, f, g, h) \
    TSW_EACH_7(M, a, b, c, d, e, f, g) M(h, 7)
#define TSW_EACH_9(M, a, b, c, d, e, f, g, h, i) \
    TSW_EACH_8(M, a, b, c, d, e, f, g, h) M(i, 8)
#define TSW_EACH_10(M, a, b, c, d, e, f, g, h, i, j) \
    TSW_EACH_9(M, a, b, c, d, e, f, g, h, i) M(j, 9)
#define TSW_EACH_PICK(none, a, b, c, d, e, f, g, h, i, j, count, ...) TSW_EACH_##count
#define TSW_EACH_FIELD(M, ...) \
    TSW_EACH_PICK(_, ##__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(M, __VA_ARGS__)

#define TSW_SKIP_KIND(...)
// clang-format on

#endif
