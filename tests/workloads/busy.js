// Keeps node busy with JSON, regular expressions and sorting for SECONDS.
function roundOfWork(seed) {
  const rows = Array.from({ length: 2000 }, (_, i) => ({ id: i, name: `row-${(i * seed) % 977}` }));
  const text = JSON.stringify(rows);
  const numbers = [...text.matchAll(/row-(\d+)/g)].map((match) => Number(match[1]));
  return [JSON.parse(text).sort((a, b) => (a.name < b.name ? -1 : 1)), numbers.length];
}

const end = Date.now() + 1000 * Number(process.argv[2]);
console.log("ready");
while (Date.now() < end) roundOfWork(31);
