// What program.py runs. With an argument, its two threads race.
#include <tegel/check.hpp>

using namespace tegel;

TEGEL_FN void count(Thread t, Span<int> out, bool race) {
  out(race ? 0 : t.global.x) = t.local.x;
  t.barrier();
}

int main(int arguments, char** /*words*/) try {
  Queue q;
  const CheckOptions defaults;
  print("device", q.device().id.c_str(), "units", q.device().compute_units, "shared", q.device().limits.shared_bytes);
  print("defaults", defaults.resident, defaults.steps, defaults.sample, int{defaults.profile},
        int{defaults.list_waits});
  auto out = q.allocate<int>(4);
  q.launch<count>(Grid{.blocks = 2, .threads = 2}, out, arguments > 1);
  q.wait();
} catch (const Error& error) {
  print(error.what());
  return 4;
}
