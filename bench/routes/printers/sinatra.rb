# `ruby sinatra.rb`, in an application's folder: prints the routes of each Sinatra application that `config.ru` runs.
PREFIXES = [""]

def map(prefix)
  PREFIXES.push(PREFIXES.last + prefix)
  yield
  PREFIXES.pop
end

def run(app)
  app.routes.except("HEAD").each do |verb, routes|
    routes.each { |pattern, *| puts "#{verb} #{PREFIXES.last}#{pattern}" }
  end
end

load File.expand_path("config.ru")
