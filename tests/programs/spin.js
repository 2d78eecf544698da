// Spins in JIT code for a second.
function inner(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function outer() {
  let sum = 0;
  for (const end = Date.now() + 1000; Date.now() < end; ) sum += inner(300000);
  return sum;
}

outer();
