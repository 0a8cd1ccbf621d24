"""Words and model-written sentences, from which the drills are made."""

_NOUNS = """
    anchor apple arrow badge basket beach bell blanket bottle bridge brush button cabin camera candle carpet
    castle chair cherry circle cloud coffee copper cotton desert doctor dragon eagle engine farmer feather
    finger flower forest garden ginger glass guitar hammer harbor helmet honey horse island jacket jungle
    kettle kitten ladder lemon letter lion magnet market meadow mirror monkey mountain needle ocean olive
    onion orange paper pencil pepper piano pillow planet pocket rabbit river rocket saddle salmon silver
    spider spoon stone sugar table teacher tiger tomato tower train tunnel valley violin wagon wallet whale
    window winter wolf zebra
"""
WORDS = _NOUNS.split()

_SENTENCES = """
The ferry was late again, so we waited under the awning and counted gulls.
Nobody had told her that the library closed early on the first Monday of the month.
Most of the heat in an old house escapes through the roof and around the windows.
He kept the receipts in a biscuit tin, sorted by year and tied with string.
If the dough sticks to your hands, add a little flour and knead it for longer.
By the time the rain stopped, the path to the village had turned to mud.
The committee will meet in March to decide how the money should be spent.
A good map shows what matters to the traveller and leaves out everything else.
She learned to swim in a cold lake, one summer when she was nearly forty.
Please return the key to the front desk before you leave the building.
Some birds fly for days without landing, and sleep with half the brain at a time.
We had planned to walk home, but the last bus was standing at the corner.
The first bridge was made of wood, and the floods carried it away twice.
It is easier to keep a kitchen clean than to clean it once a week.
My neighbour grows beans along the fence and gives most of them away.
The report found that fewer people were driving to work than ten years before.
When the lights went out, the orchestra finished the piece from memory.
You can tell the age of a tree by counting the rings in its trunk.
They sold the shop in the spring and moved to a town by the sea.
Before you change the wheel, make sure that the car is on level ground.
The letter arrived three weeks late, with a foreign stamp and no return address.
Salt was once so valuable that whole cities grew rich by trading it.
I have never understood why the clock in the hall runs faster in winter.
Each player takes seven cards, and the youngest begins by turning one over.
After the storm, the children found a small boat lying in the field.
Doctors now advise most patients to start walking on the day after surgery.
The museum owns far more paintings than it has room to show.
His grandmother spoke four languages and claimed to dream in a fifth.
Water expands as it freezes, which is why pipes burst in cold weather.
There was no one at the station except a man who was painting the benches.
Our train stopped for an hour outside the city, and no reason was given.
The new road has cut the journey in half, but the inns have lost their trade.
Write the date on every jar, and keep them somewhere cool and dark.
At first the machine made a terrible noise, and then it made none at all.
Few of the students had seen snow before they came to the university.
The company expects prices to rise slowly during the second half of the year.
She put down the telephone and looked for a long time at the garden.
Bees tell one another where the flowers are by dancing inside the hive.
Although the soup was thin, everyone at the table asked for more.
The judge read the contract twice and said that it meant very little.
On clear nights you can see the lights of the mainland from the top of the hill.
He was a careful driver, a poor cook, and the best listener in the family.
Tickets bought at the door cost more than those that are booked ahead.
The oldest part of the church is the tower, which leans a little to the west.
Nothing grows in that corner of the yard, however often we water it.
A short walk after lunch does more for the mind than another cup of coffee.
The team lost its first five matches and then won the next eleven.
Someone had left a pair of boots on the step, with a note tucked inside.
Glass is made by melting sand at a heat that few ovens can reach.
We agreed to meet at noon, but forgot to say on which side of the river.
The baker opens at six, and by eight there is seldom any bread left.
In those days a message took a month to cross the ocean.
Turn off the power at the wall before you take the cover from the lamp.
Her second novel was shorter than the first and took twice as long to write.
The dog waited by the gate every afternoon until the school bus came.
Farmers in the north plant later, because the ground stays frozen until May.
It was not a large room, but it had a fireplace and a view of the harbor.
Anyone who wishes to speak at the meeting should give their name to the clerk.
The tide goes out so far here that you can walk to the island.
They argued about the colour for a week and painted it white in the end.
"""
SENTENCES = _SENTENCES.strip().splitlines()
