// For a second, spends its time on calls whose target keeps changing.
const choices = [function one(x) { return x + 1; }, function two(x) { return x * 3; },
                 function three(x) { return x ^ 5; }];

function middle() {
  let sum = 0;
  for (let i = 0; i < 30000; i++) sum += choices[i % 3](i);
  return sum;
}

function outer() {
  return middle() + 1;
}

for (const end = Date.now() + 1000; Date.now() < end; ) outer();
