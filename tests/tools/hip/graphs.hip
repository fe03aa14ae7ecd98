// Graphs. A case with a marked line can be wrong: the comment gives the finding's kind and some of its words.
#include <atomic>
#include <thread>

#include "cases.h"

__global__ void count_up(int* v) { v[threadIdx.x] = threadIdx.x; }
__global__ void add(int* sums, const int* terms) { sums[threadIdx.x] += terms[threadIdx.x]; }
__global__ void increase(int* v, int by) { v[threadIdx.x] += by; }
__global__ void delay(int times, long long ticks) {
  while (times-- > 0) {
    for (const long long start = wall_clock64(); wall_clock64() - start < ticks;) __builtin_amdgcn_s_sleep(10);
  }
}
__device__ int table[64];

using Node = hipGraphNode_t;
using Nodes = std::vector<Node>;

static hipGraph_t new_graph() {
  hipGraph_t graph = nullptr;
  OK(hipGraphCreate(&graph, 0));
  return graph;
}

static Node raising(hipGraph_t graph, const Nodes& after, int* values, int by) {
  void* arguments[] = {&values, &by};
  const hipKernelNodeParams parameters{
      .blockDim = 64, .func = reinterpret_cast<void*>(increase), .gridDim = 1, .kernelParams = arguments};
  Node node = nullptr;
  OK(hipGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
  return node;
}

static Node calling(hipGraph_t graph, const Nodes& after, hipHostFn_t function, void* data) {
  const hipHostNodeParams parameters{function, data};
  Node node = nullptr;
  OK(hipGraphAddHostNode(&node, graph, after.data(), after.size(), &parameters));
  return node;
}

static hipStream_t capturing(hipStreamCaptureMode mode = hipStreamCaptureModeGlobal) {
  hipStream_t stream = new_stream();
  OK(hipStreamBeginCapture(stream, mode));
  return stream;
}

static hipGraph_t captured(hipStream_t stream) {
  hipGraph_t graph = nullptr;
  OK(hipStreamEndCapture(stream, &graph));
  return graph;
}

static hipStream_t fork_of(hipStream_t stream) {
  hipStream_t other = new_stream();
  OK(hipStreamWaitEvent(other, recorded(stream)));
  return other;
}

static hipGraphExec_t ready(hipGraph_t graph, unsigned long long flags = 0) {
  hipGraphExec_t executable = nullptr;
  OK(hipGraphInstantiateWithFlags(&executable, graph, flags));
  return executable;
}

static void run(hipGraphExec_t executable, int times = 1) {
  for (int i = 0; i < times; ++i) OK(hipGraphLaunch(executable, nullptr));
  OK(hipDeviceSynchronize());
}

static Nodes nodes_of(hipGraph_t graph) {
  size_t count = 0;
  OK(hipGraphGetNodes(graph, nullptr, &count));
  Nodes nodes(count);
  OK(hipGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

static size_t edges_of(hipGraph_t graph) {
  size_t count = 0;
  OK(hipGraphGetEdges(graph, nullptr, nullptr, &count));
  return count;
}

static size_t graph_memory(hipGraphMemAttributeType attribute = hipGraphMemAttrUsedMemCurrent) {
  size_t bytes = 0;
  OK(hipDeviceGetGraphMemAttribute(0, attribute, &bytes));
  return bytes;
}

static void wait_for_flag(void* flag) {
  while (!*static_cast<std::atomic<bool>*>(flag)) std::this_thread::yield();
}

CASE(by_hand) {
  int *values = zeros(), result[64] = {}, seen = 0;
  hipGraph_t graph = new_graph(), child = new_graph();
  raising(child, {raising(child, {}, values, 10)}, values, 100);
  Node fill, inner, out, back;
  const hipMemsetParams ones{.dst = values, .elementSize = 4, .height = 1, .value = 1, .width = 64};
  OK(hipGraphAddMemsetNode(&fill, graph, nullptr, 0, &ones));
  OK(hipGraphAddChildGraphNode(&inner, graph, &fill, 1, child));
  OK(hipGraphDestroy(child));
  OK(hipGraphAddMemcpyNodeToSymbol(&out, graph, &inner, 1, &table, values, 256, 0, hipMemcpyDeviceToDevice));
  OK(hipGraphAddMemcpyNodeFromSymbol(&back, graph, &out, 1, result, &table, 256, 0, hipMemcpyDeviceToHost));
  int* pair[] = {&seen, result};
  calling(graph, {back}, [](void* data) { *static_cast<int**>(data)[0] += static_cast<int**>(data)[1][63]; }, pair);
  hipGraphExec_t executable = ready(graph);
  OK(hipGraphDestroy(graph));
  run(executable, 2);
  EXPECT(seen == 222);
}

CASE(shape) {
  int* values = zeros();
  hipGraph_t graph = new_graph(), clone;
  Node first = raising(graph, {}, values, 1), second = raising(graph, {first}, values, 2), twin;
  EXPECT(hipGraphAddDependencies(graph, &first, &second, 1) == hipErrorInvalidValue);
  OK(hipGraphClone(&clone, graph));
  OK(hipGraphAddDependencies(graph, &second, &first, 1));
  hipGraphExec_t none;
  EXPECT(hipGraphInstantiateWithFlags(&none, graph, 0) == hipErrorInvalidValue);
  OK(hipGraphNodeFindInClone(&twin, first, clone));
  OK(hipGraphDestroyNode(twin));
  EXPECT(hipGraphDestroyNode(twin) == hipErrorInvalidValue);
  EXPECT(edges_of(graph) == 2 && edges_of(clone) == 0);
  run(ready(clone));
  EXPECT(fetched(values)[0] == 2);
}

CASE(updates) {
  int* values = zeros();
  hipGraph_t graph = new_graph(), other = new_graph();
  Node node = raising(graph, {}, values, 1), faulty;
  hipGraphExec_t executable = ready(graph);
  hipKernelNodeParams parameters;
  OK(hipGraphKernelNodeGetParams(node, &parameters));
  for (int by : {10, 100}) {
    *static_cast<int*>(parameters.kernelParams[1]) = by;
    OK(hipGraphKernelNodeSetParams(node, &parameters));
    run(executable);
  }
  OK(hipGraphExecKernelNodeSetParams(executable, node, &parameters));
  run(executable);
  EXPECT(fetched(values)[0] == 102);
  Node last = raising(other, {}, values, 1000);
  hipGraphExecUpdateResult result;
  OK(hipGraphExecUpdate(executable, other, &faulty, &result));
  raising(other, {last}, values, 1);
  EXPECT(hipGraphExecUpdate(executable, other, &faulty, &result) == hipErrorGraphExecUpdateFailure);
  EXPECT(result == hipGraphExecUpdateErrorTopologyChanged);
  run(executable);
  OK(hipGraphNodeSetEnabled(executable, node, 0));
  run(executable);
  EXPECT(fetched(values)[0] == 1102);
}

CASE(capture_forks_and_joins) {
  int *left = zeros(), *right = zeros(), result[64] = {};
  hipStream_t stream = capturing();
  count_up<<<1, 64, 0, stream>>>(left);
  hipStream_t other = fork_of(stream);
  increase<<<1, 64, 0, stream>>>(left, 100);
  OK(hipMemsetD32Async(right, 1000, 64, other));
  OK(hipStreamWaitEvent(stream, recorded(other)));
  add<<<1, 64, 0, stream>>>(left, right);
  OK(hipMemcpyAsync(result, left, 256, hipMemcpyDefault, stream));
  hipGraph_t graph = captured(stream);
  EXPECT(nodes_of(graph).size() == 5 && edges_of(graph) == 5 && result[7] == 0);
  hipMemcpy3DParms copy;
  OK(hipGraphMemcpyNodeGetParams(nodes_of(graph)[4], &copy));
  EXPECT(copy.srcPtr.ptr == left && copy.extent.width == 256 && copy.kind == hipMemcpyDeviceToHost);
  run(ready(graph));
  EXPECT(result[7] == 1107);
}

CASE(capture_mixed_with_nodes_by_hand) {
  int* values = zeros();
  hipGraph_t graph = new_graph(), same, inner = new_graph();
  raising(inner, {}, values, 1000);
  hipGraphExec_t nested = ready(inner);
  Node first = raising(graph, {}, values, 1);
  hipStream_t stream = new_stream();
  OK(hipStreamBeginCaptureToGraph(stream, graph, &first, nullptr, 1, hipStreamCaptureModeGlobal));
  increase<<<1, 64, 0, stream>>>(values, 10);
  hipStreamCaptureStatus status;
  const Node* frontier = nullptr;
  size_t count = 0;
  OK(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, &same, &frontier, &count));
  EXPECT(status == hipStreamCaptureStatusActive && same == graph && count == 1);
  Node third = raising(graph, {frontier[0]}, values, 100);
  OK(hipStreamUpdateCaptureDependencies(stream, &third, 1, hipStreamSetCaptureDependencies));
  OK(hipGraphLaunch(nested, stream));
  EXPECT(captured(stream) == graph && edges_of(graph) == 3);
  run(ready(graph));
  EXPECT(fetched(values)[0] == 1111);
}

CASE(capture_rules) {
  int *values = zeros(), *more;
  hipGraph_t graph;
  hipStreamCaptureStatus status;
  hipStream_t stream = capturing();
  EXPECT(hipStreamIsCapturing(nullptr, &status) == hipErrorStreamCaptureImplicit);
  std::thread([&] { EXPECT(hipStreamEndCapture(stream, &graph) == hipErrorStreamCaptureWrongThread); }).join();
  std::thread([&] { EXPECT(hipMalloc(&more, 4) == hipErrorStreamCaptureUnsupported); }).join();
  EXPECT(hipMemsetAsync(values, 0, 4, stream) == hipErrorStreamCaptureInvalidated);
  EXPECT(hipStreamEndCapture(stream, &graph) == hipErrorStreamCaptureInvalidated && graph == nullptr);

  stream = capturing(hipStreamCaptureModeThreadLocal);
  std::thread([&] { OK(hipMalloc(&more, 4)); }).join();
  hipStream_t other = fork_of(stream);
  OK(hipMemsetAsync(values, 0, 4, other));
  EXPECT(hipStreamEndCapture(other, &graph) == hipErrorStreamCaptureUnmatched);
  EXPECT(hipStreamEndCapture(stream, &graph) == hipErrorStreamCaptureUnjoined);
  OK(hipStreamSynchronize(other));

  stream = capturing(hipStreamCaptureModeRelaxed);
  OK(hipMalloc(&more, 4));
  EXPECT(hipEventQuery(recorded(stream)) == hipErrorCapturedEvent);
  EXPECT(hipStreamSynchronize(stream) == hipErrorStreamCaptureUnsupported);
  EXPECT(hipMemset(values, 0, 4) == hipErrorStreamCaptureImplicit);
}

CASE(memory_of_a_graph) {
  int *sums = zeros(), *scratch;
  hipStream_t stream = capturing();
  OK(hipMallocAsync(&scratch, 256, stream));
  count_up<<<1, 64, 0, stream>>>(scratch);
  add<<<1, 64, 0, stream>>>(sums, scratch);
  hipGraph_t graph = captured(stream), releasing = new_graph();
  hipGraphExec_t executable = ready(graph);
  EXPECT(graph_memory() == 0);
  run(executable);
  EXPECT(graph_memory() == 256 && hipGraphLaunch(executable, nullptr) == hipErrorInvalidValue);
  OK(hipFree(scratch));
  run(executable);
  OK(hipGraphExecDestroy(executable));
  run(ready(graph, hipGraphInstantiateFlagAutoFreeOnLaunch), 2);
  Node node;
  OK(hipGraphAddMemFreeNode(&node, releasing, nullptr, 0, scratch));
  run(ready(releasing));
  EXPECT(fetched(sums)[3] == 12 && graph_memory() == 0 && graph_memory(hipGraphMemAttrUsedMemHigh) == 256);
}

CASE(launch_outlives_its_graph) {
  int *result = zeros(), *scratch;
  std::atomic<bool> may_go = false, is_released = false;
  hipStream_t stream = capturing();
  OK(hipLaunchHostFunc(stream, wait_for_flag, &may_go));
  OK(hipMallocAsync(&scratch, 256, stream));
  count_up<<<1, 64, 0, stream>>>(scratch);
  OK(hipMemcpyAsync(result, scratch, 256, hipMemcpyDefault, stream));
  OK(hipFreeAsync(scratch, stream));
  hipGraph_t graph = captured(stream);
  hipUserObject_t object;
  const auto release = [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
  OK(hipUserObjectCreate(&object, &is_released, release, 1, hipUserObjectNoDestructorSync));
  OK(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
  hipGraphExec_t executable = ready(graph);
  OK(hipGraphLaunch(executable, stream));
  OK(hipGraphDestroy(graph));
  OK(hipGraphExecDestroy(executable));
  EXPECT(!is_released);
  may_go = true;
  EXPECT(fetched(result)[9] == 9 && is_released);
}

CASE(batches_of_values) {
  int *flags = zeros(), *values = zeros();
  hipStreamBatchMemOpParams wait{}, write{};
  wait.waitValue = {hipStreamMemOpWaitValue32, flags, {7}, hipStreamWaitValueEq};
  write.writeValue = {hipStreamMemOpWriteValue32, flags, {7}};
  hipGraph_t graph = new_graph();
  const hipBatchMemOpNodeParams batch{nullptr, 1, &wait, 0};
  Node node;
  OK(hipGraphAddBatchMemOpNode(&node, graph, nullptr, 0, &batch));
  raising(graph, {node}, values, 100);
  hipStream_t first = new_stream(), second = new_stream();
  OK(hipGraphLaunch(ready(graph), first));
  count_up<<<1, 64, 0, second>>>(values);
  OK(hipStreamBatchMemOp(second, 1, &write, 0));
  EXPECT(fetched(values)[1] == 101);
}

CASE(nodes_on_two_gpus) {
  int *near = zeros(), *far;
  hipGraph_t graph = new_graph();
  Node first = raising(graph, {}, near, 1), copy;
  OK(hipSetDevice(1));
  far = zeros();
  OK(hipGraphAddMemcpyNode1D(&copy, graph, &first, 1, far, near, 256, hipMemcpyDefault));
  raising(graph, {copy}, far, 10);
  run(ready(graph));
  EXPECT(fetched(far)[0] == 11);

  // One that was made for a single GPU runs on the stream's, with that one's variables.
  OK(hipSetDevice(0));
  graph = new_graph();
  first = raising(graph, {}, far, 100);
  OK(hipGraphAddMemcpyNodeToSymbol(&copy, graph, &first, 1, &table, far, 4, 4, hipMemcpyDefault));
  OK(hipSetDevice(1));
  run(ready(graph));
  int value = 0;
  OK(hipMemcpyFromSymbol(&value, table, 4, 4));
  EXPECT(value == 111);
}

// Loading the kernel's code takes a thread of the runtime's own, while the copy's pages are watched.
CASE(first_kernel_after_a_pinned_copy) {
  int *values = zeros(), *host;
  OK(hipHostMalloc(&host, 256));
  host[0] = 5;
  OK(hipMemcpyAsync(values, host, 256, hipMemcpyDefault));
  hipGraph_t graph = new_graph();
  raising(graph, {}, values, 1);
  run(ready(graph));
  EXPECT(fetched(values)[0] == 6);
}

CASE(missing_edge) {
  int *made = zeros(), *sums = zeros();
  hipStream_t stream = capturing(), other = fork_of(stream);
  count_up<<<1, 64, 0, stream>>>(made);
  if (!wrong) OK(hipStreamWaitEvent(other, recorded(stream)));
  add<<<1, 64, 0, other>>>(sums, made);  // race: an edge of the graph
  OK(hipStreamWaitEvent(stream, recorded(other)));
  run(ready(captured(stream)), 2);
}

CASE(missing_edge_to_a_child) {
  int* values = zeros();
  hipGraph_t graph = new_graph(), child = new_graph();
  Node inner, fill;
  raising(child, {}, values, 1);
  OK(hipGraphAddChildGraphNode(&inner, graph, nullptr, 0, child));
  const hipMemsetParams word{.dst = values + 63, .elementSize = 4, .height = 1, .width = 1};
  OK(hipGraphAddMemsetNode(&fill, graph, &inner, wrong ? 0 : 1, &word));  // race: hipGraphAddMemsetNode
  run(ready(graph));
}

CASE(missing_edge_between_host_nodes) {
  int* values = zeros();
  hipGraph_t graph = new_graph();
  const Node first = calling(graph, {raising(graph, {}, values, 1)}, [](void*) {}, nullptr);
  const Node second = calling(graph, wrong ? Nodes{} : Nodes{first}, [](void*) {}, nullptr);
  void* arguments[] = {&values};
  const hipKernelNodeParams parameters{
      .blockDim = 64, .func = reinterpret_cast<void*>(count_up), .gridDim = 1, .kernelParams = arguments};
  Node node = nullptr;
  OK(hipGraphAddKernelNode(&node, graph, &second, 1, &parameters));  // race: an edge of the graph
  run(ready(graph));
}

CASE(missing_edge_beside_a_host_node) {
  int *values = zeros(), *others = zeros();
  hipGraph_t graph = new_graph();
  Node first = raising(graph, {}, values, 1), copy;
  calling(graph, {first}, [](void*) {}, nullptr);
  Node late = raising(graph, {raising(graph, wrong ? Nodes{} : Nodes{first}, others, 1)}, others, 1);
  OK(hipGraphAddMemcpyNode1D(&copy, graph, &late, 1, others, values, 256, hipMemcpyDefault));  // race: may overlap
  run(ready(graph));
}

CASE(missing_edge_on_ordinary_memory) {
  int *from = zeros(), *to = zeros(), host[64];
  hipGraph_t graph = new_graph();
  Node out, in;
  OK(hipGraphAddMemcpyNode1D(&out, graph, nullptr, 0, host, from, 256, hipMemcpyDefault));
  OK(hipGraphAddMemcpyNode1D(&in, graph, &out, wrong ? 0 : 1, to, host + 63, 4, hipMemcpyDefault));  // race: host's
  run(ready(graph));
}

CASE(long_graph_launched_often) {
  int* values = zeros(128);
  hipStream_t stream = capturing();
  for (int i = 0; i < 100; ++i) OK(hipMemsetAsync(values + i, i, 4, stream));
  hipGraphExec_t executable = ready(captured(stream));
  for (int i = 0; i < 5; ++i) OK(hipGraphLaunch(executable, stream));
  hipEvent_t all_but_one = recorded(stream);
  if (wrong) OK(hipGraphLaunch(executable, stream));
  hipStream_t other = new_stream();
  OK(hipStreamWaitEvent(other, all_but_one));
  OK(hipMemsetAsync(values + 1, 0, 4, other));  // race: byte 4 of
}

CASE(launches_on_two_streams) {
  int *values = zeros(), *others = zeros();
  hipGraph_t graph = new_graph();
  raising(graph, {}, others, 1);
  raising(graph, {}, values, 1);
  hipStream_t first = new_stream(), second = wrong ? new_stream() : first;
  OK(hipGraphLaunch(ready(graph), first));
  count_up<<<1, 64, 0, second>>>(values);  // race: by 'increase'
}

CASE(kernel_after_the_free_node) {
  int* scratch;
  hipStream_t stream = capturing();
  OK(hipMallocAsync(&scratch, 256, stream));
  if (wrong) OK(hipFreeAsync(scratch, stream));
  count_up<<<1, 64, 0, stream>>>(scratch);  // use-after-free: 'scratch', which was freed at graphs.hip:
  OK(hipGraphLaunch(ready(captured(stream)), stream));
}

CASE(copy_before_the_launch) {
  int *scratch, host[64] = {};
  hipStream_t stream = capturing();
  OK(hipMallocAsync(&scratch, 256, stream));
  hipGraphExec_t executable = ready(captured(stream));
  if (!wrong) run(executable);
  (void)hipMemcpy(scratch, host, 256, hipMemcpyDefault);  // use-after-free: which its graph has not allocated
}

CASE(free_after_the_free_node) {
  int* scratch;
  hipStream_t stream = capturing();
  OK(hipMallocAsync(&scratch, 256, stream));
  if (wrong) OK(hipFreeAsync(scratch, stream));
  run(ready(captured(stream)));
  EXPECT((hipFree(scratch) != hipSuccess) == wrong);  // use-after-free: hipFree is given
}

CASE(memory_of_the_last_launch) {
  int *sums = zeros(), *scratch;
  hipStream_t stream = capturing();
  OK(hipMallocAsync(&scratch, 256, stream));
  count_up<<<1, 64, 0, stream>>>(scratch);
  add<<<1, 64, 0, stream>>>(sums, scratch);  // uninitialized: 'scratch'
  OK(hipFreeAsync(scratch, stream));
  hipGraph_t graph = captured(stream);
  hipGraphExec_t executable = ready(graph);
  run(executable);
  OK(hipGraphNodeSetEnabled(executable, nodes_of(graph)[1], !wrong));
  run(executable);
}

// The rest print what the test holds against what they ask for.
CASE(branches_overlap) {
  int kilohertz = 0;
  OK(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeWallClockRate, 0));
  for (const bool forks : {false, true}) {
    hipEvent_t start = recorded(), stop = recorded();
    hipStream_t stream = capturing();
    OK(hipEventRecordWithFlags(start, stream, hipEventRecordExternal));
    hipStream_t other = forks ? fork_of(stream) : stream;
    delay<<<1, 64, 0, stream>>>(200, kilohertz / 20);
    delay<<<1, 64, 0, other>>>(200, kilohertz / 20);
    OK(hipStreamWaitEvent(stream, recorded(other)));
    OK(hipEventRecordWithFlags(stop, stream, hipEventRecordExternal));
    run(ready(captured(stream)));
    float milliseconds = 0;
    OK(hipEventElapsedTime(&milliseconds, start, stop));
    std::printf("%f\n", milliseconds);
  }
}

CASE(many_diamonds) {
  int *left = zeros(), *right = zeros();
  hipGraph_t graph = new_graph();
  Nodes last;
  for (int i = 0; i < 5; ++i) last = {raising(graph, last, left, 1), raising(graph, last, right, 1)};
  for (int i = 0; i < 3; ++i) run(ready(graph), 2);
  OK(hipGraphDebugDotPrint(graph, "/dev/stdout", hipGraphDebugDotFlagsVerbose));
}
